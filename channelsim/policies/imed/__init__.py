"""IMED."""
