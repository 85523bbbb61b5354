"""History in SQL: a projection of the journal, which can be rebuilt from it at any time."""
