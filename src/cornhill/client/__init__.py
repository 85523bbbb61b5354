"""The Python client for a running exchange."""
