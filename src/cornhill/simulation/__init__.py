"""Bots, and the demo market that they make. Floats stay here: orders are in pips and lots."""
