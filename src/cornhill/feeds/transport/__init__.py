"""Sockets, and the A/B recovery that puts their datagrams in order."""
