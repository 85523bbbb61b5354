"""The steps that bring any older database to `schema`. A released step never changes."""
