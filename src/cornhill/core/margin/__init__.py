"""Derivatives: positions, marks, margin, funding, liquidation and expiry."""
