"""Channel models, a file each. A class with a default `model` is found here by that name."""
