"""Scenarios: their keys, reading them from TOML, and sweeps."""
