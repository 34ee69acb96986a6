"""The oracle: the best rule with no memory and at most one probe, and its expected reward."""
