"""Public depth and trades, derived from events alone."""
