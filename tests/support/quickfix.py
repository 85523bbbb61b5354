"""A real QuickFIX initiator, with validation on, under the settings that Cornhill writes."""

import os
import queue
import shutil
import subprocess
import threading
import zlib
from pathlib import Path

import pytest

from cornhill.gateway.fix.quickfix import quickfix_settings
from tests.support.fix_member import Received, fix_port
from tests.support.programs import CACHE
from tests.support.samples import sample

_SOURCE = Path(__file__).with_name("quickfix_member.cpp")


def program():
    """Compiled once for each version of its source. Skips the test if it cannot be."""
    if not shutil.which("g++") or not Path("/usr/include/quickfix").exists():
        pytest.skip("this needs g++ and Debian's libquickfix-dev")
    CACHE.mkdir(exist_ok=True)
    assert CACHE.lstat().st_uid == os.getuid(), f"{CACHE} is another user's: set TMPDIR"
    built = CACHE / f"quickfix-member-{zlib.crc32(_SOURCE.read_bytes()):x}"
    if not built.exists():
        draft = built.with_suffix(f".{os.getpid()}")
        options = ["-std=c++14", "-w", "-lquickfix", "-pthread"]
        subprocess.run(["g++", _SOURCE, *options, "-o", draft], check=True)
        draft.rename(built)
    return built


class QuickFix:
    def __init__(self, client, folder):
        server, self.key = client.server, client.post("/v1/keys", {}).ok()
        address, dictionary = ("127.0.0.1", fix_port(server)), sample("fix/FIX44.xml")
        credentials = self.key["id"], self.key["secret"]
        settings = folder / "quickfix.cfg"
        settings.write_text(
            quickfix_settings(server.directory.name, *credentials, address, folder, dictionary)
        )
        self._process = subprocess.Popen(
            [program(), settings], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._lines = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()
            self._reader.join()

    def say(self, *lines):
        print(*lines, sep="\n", file=self._process.stdin, flush=True)

    def until(self, wanted):
        """The messages that it accepted before it next says `wanted`. It must reject none."""
        heard = []
        while True:
            label, _, text = self._lines.get(timeout=60).strip().partition(" ")
            assert label != "rejected", text
            if label == wanted or wanted in text:
                return heard
            if label == "heard":
                fields = [field.split("=", 1) for field in text.split("|")[:-1]]
                heard.append(Received([(int(tag), value) for tag, value in fields]))

    def ask(self, *lines):
        """Send, and return all that comes before the answer to a request sent after them."""
        self.say(*lines, "35=x|320=fence|559=0|55=none")
        return self.until("|320=fence|")

    def _read(self):
        for line in self._process.stdout:
            self._lines.put(line)
