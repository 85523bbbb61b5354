"""One running environment, and the same exchange as a library."""
