"""QuickFIX's acceptance scripts, run against the session layer on a fake clock.

Every field is compared but for BodyLength, CheckSum and the times' values. The order of fields is
free, and a Logout may give a reason where QuickFIX gives none.
"""

import re

import pytest

from cornhill.wire.fix.values import read_time
from tests.support.fix_acceptor import Acceptor
from tests.support.fix_dictionary import stock_dictionary
from tests.support.fix_text import SECOND, stamp, unframe
from tests.support.samples import sample

SCRIPTS = 39
TIMES = {52, 60, 122}


class Script:
    def __init__(self, chunk_bytes):
        self._chunk_bytes = chunk_bytes
        self._acceptor = Acceptor()
        self._links, self._unread = {}, {}

    def run(self, line):
        action, name, text = re.fullmatch(r"([iIeE])(\d,)?(.*)", line).groups()
        if action == "I":
            data = self._completed(text)
            for at in range(0, len(data), self._chunk_bytes):
                self._acceptor.feed(self._links[name], data[at : at + self._chunk_bytes])
        elif action == "E":
            self._expect(name, text)
        elif action == "e":
            assert self._links[name].is_closed
            assert not self._answers(name)
        elif text == "CONNECT":
            if not self._acceptor.session.is_logged_on:
                self._acceptor.session.store.reset()
            self._links[name], self._unread[name] = self._acceptor.connect(), []
        else:
            self._links[name].close("the script hung up")

    def _completed(self, text):
        def time(found):
            return stamp(self._acceptor.now + int(found[1] or 0) * SECOND)

        text = re.sub(r"<TIME([-+]\d+)?>", time, text)
        if "\x019=" not in text:
            version, _, rest = text.partition("\x01")
            length = len(re.sub("(?<=\x01)10=.*", "", rest))
            text = f"{version}\x019={length}\x01{rest}"
        if "\x0110=" not in text:
            text += f"10={sum(text.encode()) % 256:03}\x01"
        return text.encode()

    def _answers(self, name):
        self._unread[name] += unframe(self._links[name].take())
        return self._unread[name]

    def _expect(self, name, text):
        for _ in range(10):
            if not self._answers(name):
                self._acceptor.wait(1)
        got = self._answers(name).pop(0)
        stock_dictionary().check(got)
        assert all(read_time(value) for tag, value in got if tag in TIMES)
        pairs = [field.split("=", 1) for field in text.split("\x01") if field]
        wanted = [(int(tag), value) for tag, value in pairs if tag not in ("8", "9", "10")]
        if wanted[0] == (35, "5") and 58 not in dict(wanted):
            got = [pair for pair in got if pair[0] != 58]
        assert _comparable(got) == _comparable(wanted)


def _comparable(pairs):
    return sorted((tag, "" if tag in TIMES else value) for tag, value in pairs)


@pytest.mark.parametrize("chunk_bytes", [1, 4096])
@pytest.mark.parametrize("index", range(SCRIPTS))
def test_the_session_layer_passes_quickfix_acceptance_script(index, chunk_bytes):
    paths = sorted(sample("fix/acceptance-fix44").glob("*.def"))
    assert len(paths) == SCRIPTS
    script = Script(chunk_bytes)
    for line in paths[index].read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            print(paths[index].name, line.replace("\x01", "|"))
            script.run(line)
