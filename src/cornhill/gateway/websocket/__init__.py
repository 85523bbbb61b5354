"""The public and the private WebSocket."""
