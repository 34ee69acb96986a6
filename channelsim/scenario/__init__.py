"""Scenarios: their keys, and the way from a TOML file to a study's points (see `loading`)."""
