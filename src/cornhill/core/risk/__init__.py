"""The pre-trade gate, and the limits that it enforces."""
