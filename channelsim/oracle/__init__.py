"""The benchmarks: the best rule with no memory and at most one probe, and what it is worth."""
