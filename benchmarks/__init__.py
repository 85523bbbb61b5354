"""Cornhill's benchmarks: `python -m benchmarks [NAME...] [--rounds N] [--seed N] [--quick]`.

Each module here is a subject, whose `measure(run)` yields rows of the table. A subject checks its
answers, and raises `WrongAnswer` rather than report the speed of a mistake. It runs with every
guarantee on, takes turns with its peer, and sends load only to loopback servers that it started.
"""
