"""A fresh exchange for a user's own tests. pytest imports this always, so it imports nothing."""
