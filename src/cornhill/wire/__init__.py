"""Protocols without I/O: bytes and time go in, and messages come out."""
