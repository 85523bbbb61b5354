"""Packet captures, and playing any recording at its own pace."""
