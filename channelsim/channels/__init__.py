"""Channel models, one a file."""
