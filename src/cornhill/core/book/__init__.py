"""Order books and matching."""
