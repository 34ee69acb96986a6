"""What every layer shares: compiling, random streams, errors, limits and validated tables."""
