"""The frozen sets. Each `format-N/` was written by a build of that format, and stays for ever.

| File | Holds |
|---|---|
| `NAME.tar.xz` | A server's folder as it was left, with what its clients knew |
| `NAME.json` | What the API last answered there |
| `commands.xz` | Runs of commands, each from an empty venue: a frame's payload without events |
| `rules-N.txt` | A checksum of the events of each of those commands, under rules N |
"""

import json
import lzma
import shutil
import subprocess
from pathlib import Path
from zlib import crc32

from cornhill.core.engine import Engine
from cornhill.model.codec import decode_batch, decode_entry, encode_entry
from cornhill.model.entries import FORMAT, RULES
from tests.support.fix_member import FIX
from tests.support.server import CORNHILL, Server

HERE = Path(__file__).parent
CURRENT = HERE / f"format-{FORMAT}"
SETS = sorted({*HERE.glob("format-*"), CURRENT})
ENDINGS = ("stopped", "killed", "torn", "postgres")
CHECKSUMS = f"rules-{RULES}.txt"
FREEZE = "PYTHONPATH=src python -m tests.formats.freeze"

VENUE = 'name = "random"\n'
"""The journal wins over the venue file, which need only name it."""


def server_in(folder, journal_url=None):
    settings = [] if journal_url is None else [f"CORNHILL_JOURNAL_URL={journal_url}"]
    return Server(folder, VENUE, ["env", *settings, *CORNHILL], FIX)


def run(server, *arguments):
    """A command on the server's data. Returns what it printed."""
    return subprocess.check_output([*server.command, *arguments, "--data", server.data], text=True)


def unpack(frozen, ending, folder):
    """Returns the answers to expect, by caller and path."""
    shutil.unpack_archive(frozen / f"{ending}.tar.xz", folder)
    return json.loads((frozen / f"{ending}.json").read_text())


def answers(server, questions):
    """Each is `CALLER PATH`, where the caller is `ops`, or a trader and a label as `ana/main`."""
    found = {}
    for question in questions:
        caller, path = question.split()
        client = server.ops if caller == "ops" else server.trader(*caller.split("/"))
        found[question] = client.get(path).ok()
    return found


def replayed(frozen):
    """Each command of the corpus, with the events that this build gives for it."""
    for stored in decode_batch(lzma.decompress((frozen / "commands.xz").read_bytes())).entries:
        entry = decode_entry(stored)
        if entry.sequence == 1:
            engine = Engine()
        yield entry._replace(events=engine.apply(entry.command, entry.time_ns))


def checksum(entry):
    return f"{crc32(encode_entry(*entry)):08x}"
