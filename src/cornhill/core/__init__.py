"""The deterministic state machine: a command goes in, events come out.

Nothing here has a clock, I/O, randomness or `async`.
"""
