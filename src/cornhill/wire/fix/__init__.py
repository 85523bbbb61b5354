"""FIX without I/O: the codec, the FIX 4.4 tables, and one session layer for both ends."""
