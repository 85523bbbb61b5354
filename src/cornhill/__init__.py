"""Cornhill: a whole exchange in one package."""
