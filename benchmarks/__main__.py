"""Runs the subjects and prints one table. A missed goal is a result; a wrong answer is an error."""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support.run import ROOT, TUNING_SEED, Run, WrongAnswer
from benchmarks.support.table import Row, machine, render

GROUPS = {
    "The engine alone": ("engine", "shapes", "structure"),
    "Orders through the server": ("rest", "websocket", "fix", "bybit", "client", "policies"),
    "Latency and its tail": ("latency", "subscribers", "tail"),
    "Restarts and clusters": ("restart", "cluster"),
    "Feeds": ("itch", "adapters", "feeds"),
    "Margin and options": ("margin", "options", "pricing"),
    "The console": ("console",),
    "Each feature through each interface, in a large venue and a small one": ("features",),
}
SUBJECTS = {name: group for group, names in GROUPS.items() for name in names}
DEFAULT_SEED = 2027


def main():
    options, groups, began = _options(), {}, time.monotonic()
    try:
        for name in options.names or SUBJECTS:
            for row in _measure(name, options):
                print(f"{time.monotonic() - began:4.0f} s  {name}: {row.work}", file=sys.stderr)
                groups.setdefault(SUBJECTS[name], []).append(row)
    except WrongAnswer as error:
        sys.exit(f"{name}: {error}")
    finally:
        print(render(groups), f"{machine()} Seed {options.seed}.", sep="\n\n")
        if options.quick:
            print("This was a quick run, far below the stated sizes: its figures mean nothing.")
        elif options.rounds:
            print(f"Rounds were cut to {options.rounds}, so its figures are rough.")


def _options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=", ".join(SUBJECTS))
    add("--rounds", type=int, metavar="N", help="at most so many, at the real sizes")
    add("--seed", type=int, default=DEFAULT_SEED, metavar="N", help=f"tune with {TUNING_SEED}")
    add("--quick", action="store_true", help="tiny sizes, to check the answers")
    options = parser.parse_args()
    for name in options.names:
        if name not in SUBJECTS:
            parser.error(f"there is no benchmark {name}: choose from {', '.join(SUBJECTS)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}: give 1 or more")
    return options


def _measure(name, options):
    try:
        subject = importlib.import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as error:
        if error.name.startswith(("benchmarks", "cornhill", "tests")):
            raise
        yield Row(name, f"not run: {error.name} is not installed")
        return
    # Not the system's temporary folder, which may be memory, where a sync costs nothing.
    scratch = ROOT / "build"
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=scratch) as folder:
        yield from subject.measure(Run(Path(folder), options.quick, options.seed, options.rounds))


if __name__ == "__main__":
    main()
