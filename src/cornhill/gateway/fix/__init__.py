"""The FIX 4.4 acceptor. Its sessions, which outlive connections, are in `wire.fix.members`."""
