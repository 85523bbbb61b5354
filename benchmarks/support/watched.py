"""`cornhill`, but it logs each of the garbage collector's pauses. SIGUSR1 starts a full one."""

import gc
import os
import re
import runpy
import signal
import sys
import time

WATCHED = [sys.executable, "-m", __name__]
FULL = 2
"""The oldest generation."""


def pauses(server):
    """The (generation, seconds) of each so far."""
    found = re.findall(r"collected generation (\d) in (\S+) s", server.log.read_text())
    return [(int(generation), float(seconds)) for generation, seconds in found]


def _main():
    began = 0.0

    def note(phase, facts):
        nonlocal began
        now = time.perf_counter()
        if phase == "stop":
            os.write(2, b"collected generation %d in %f s\n" % (facts["generation"], now - began))
        began = now

    gc.callbacks.append(note)
    signal.signal(signal.SIGUSR1, lambda *_: gc.collect())
    runpy.run_module("cornhill", run_name="__main__")


if __name__ == "__main__":
    _main()
