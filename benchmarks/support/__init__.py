"""What the subjects share: workloads, load generators, peers and the table."""
