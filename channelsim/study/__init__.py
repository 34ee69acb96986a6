"""Studies: every point, policy and replication, run anywhere, stored as it comes, summarised."""
