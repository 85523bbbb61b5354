"""Runs the subjects and prints one table. A missed goal is a result; a wrong answer is an error."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.support.run import ROOT, Run, WrongAnswer
from benchmarks.support.table import Row, machine, render

SUBJECTS = (
    "engine",
    "shapes",
    "structure",
    "rest",
    "websocket",
    "policies",
    "latency",
    "subscribers",
    "tail",
    "restart",
    "startup",
    "fix",
    "bybit",
    "client",
    "cluster",
    "console",
    "itch",
    "adapters",
    "feeds",
    "margin",
    "options",
    "pricing",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUBJECTS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check the answers")
    parser.add_argument("--rounds", type=int, metavar="N", help="at most so many, at real sizes")
    parser.add_argument("--seed", type=int, default=2027, metavar="N")
    options = parser.parse_args()
    for name in options.names:
        if name not in SUBJECTS:
            parser.error(f"there is no benchmark {name}: choose from {', '.join(SUBJECTS)}")

    rows = []
    try:
        for name in options.names or SUBJECTS:
            for row in _measure(name, options):
                print(f"Measured: {row.work}", file=sys.stderr)
                rows.append(row)
    except WrongAnswer as error:
        sys.exit(f"{name}: {error}")
    finally:
        print(render(rows), machine(), sep="\n\n")
        if options.quick:
            print("This was a quick run, far below the stated sizes: its figures mean nothing.")


def _measure(name, options):
    try:
        subject = importlib.import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as error:
        yield Row(name, f"not run: {error.name} is not installed")
        return
    # Not the system's temporary folder, which may be memory, where a sync costs nothing.
    scratch = ROOT / "build"
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=scratch) as folder:
        yield from subject.measure(Run(Path(folder), options.quick, options.seed, options.rounds))


if __name__ == "__main__":
    main()
