"""Contracts as the shell sees them: what is read from the core, and when options are priced."""
