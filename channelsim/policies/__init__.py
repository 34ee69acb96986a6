"""Policies: a file or a package each. A class with a default `name` is found here by that name."""
