"""The public, the private and the operators' WebSocket."""
