"""The `cornhill` command, which wires the rest together."""
