"""Outside venues: connections, A/B recovery, consolidated quotes and indices."""
