"""UCBP."""
