"""Writes what the current `FORMAT` and `RULES` lack: a set, and checksums for every set's commands.

    PYTHONPATH=src python -m tests.formats.freeze [--force]

`--force` writes both again, and is only for numbers that no release has had.
"""

import argparse
import itertools
import json
import lzma
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from cornhill.model.codec import encode_batch, encode_entry
from tests.formats.sets import CHECKSUMS, CURRENT, SETS, checksum, replayed
from tests.formats.stories import leave
from tests.support.random_commands import margined_entries, random_entries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force", action="store_true")
    is_forced = parser.parse_args().force
    lacking = [each for each in SETS if is_forced or not (each / CHECKSUMS).exists()]
    if not lacking:
        parser.exit(1, f"{CURRENT.name} and {CHECKSUMS} are frozen: raise FORMAT or RULES first\n")
    if is_forced or not CURRENT.exists():
        with TemporaryDirectory() as draft:
            write_set(Path(draft))
            shutil.rmtree(CURRENT, ignore_errors=True)
            shutil.copytree(draft, CURRENT)
    for frozen in lacking:
        (frozen / CHECKSUMS).write_text("".join(f"{checksum(e)}\n" for e in replayed(frozen)))
        print(f"wrote {frozen.name}/{CHECKSUMS}")


def write_set(target):
    spot = [list(random_entries(seed, 900)) for seed in range(6)]
    margined = [list(margined_entries(seed)) for seed in range(12)]
    runs = sorted(widest(margined, 3) + spot, key=len)
    lines = [encode_entry(*entry._replace(events=[])) for run in runs for entry in run]
    (target / "commands.xz").write_bytes(lzma.compress(encode_batch(lines, [])))

    histories = [*widest(margined, 2, given=spot[0]), spot[0], spot[1][:200]]
    for ending, history in zip(("stopped", "torn", "killed", "postgres"), histories, strict=True):
        with TemporaryDirectory() as folder:
            answers = leave(Path(folder), history, ending)
            pack(Path(folder), target / f"{ending}.tar.xz")
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in answers.items()]
        (target / f"{ending}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def widest(runs, count, given=()):
    """The runs that between them, and with `given`, have the most kinds of command and event."""
    known, *each = (
        {type(x) for e in run for x in (e.command, *e.events)} for run in [given, *runs]
    )
    choices = itertools.combinations(range(len(runs)), count)
    best = max(choices, key=lambda chosen: len(known.union(*(each[n] for n in chosen))))
    return [runs[n] for n in best]


def pack(folder, target):
    def anonymous(member):
        return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(target, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)
    assert str(folder).encode() not in lzma.decompress(target.read_bytes())


if __name__ == "__main__":
    main()
