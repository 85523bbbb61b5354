"""Other venues' books, kept only to know their best prices."""
