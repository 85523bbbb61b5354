"""The fixture as a user meets it: from a pytest run of their own, in a folder of their own."""

import os
import re
import subprocess
import sys
from importlib.metadata import entry_points

import pytest

from cornhill.client import CornhillError
from cornhill.simulation.sandbox import SANDBOX
from cornhill.testing.sandbox import Sandbox
from tests.support.server import cornhill
from tests.test_docs import ROOT, blocks

PLUGIN = "cornhill.testing.plugin"


def start_pytest(folder, source, *flags, **variables):
    (folder / "test_mine.py").write_text(source)
    (folder / "temporary").mkdir()
    if not entry_points(group="pytest11", value=PLUGIN):  # as when run from the source
        flags = ("-p", PLUGIN, *flags)
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [sys.executable, "-m", "pytest", "-pno:schemathesis", "-pno:hypothesispytest", *flags],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths, "TMPDIR": str(folder / "temporary"), **variables},
        stdout=subprocess.PIPE,
        text=True,
    )


def processes_in(folder):
    """The server and its workers have their data's path among their arguments."""
    listing = subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True)
    return [line for line in listing.splitlines() if f"{folder}/temporary" in line]


def test_the_documented_tests_pass_under_xdist_and_leave_nothing(tmp_path):
    assert cornhill("init", tmp_path / "venue.toml").returncode == 0
    source = "\n".join(blocks(ROOT / "docs/testing.md", "python"))
    run = start_pytest(tmp_path, source, "-n2", CORNHILL_STORE_URL="not for tests")
    assert "3 passed" in run.communicate()[0]
    assert processes_in(tmp_path) == []
    assert list((tmp_path / "temporary").glob("*cornhill")) == []


def test_nothing_is_imported_unasked_and_a_killed_pytest_takes_its_exchange(tmp_path, eventually):
    source = """
import pathlib, sys, threading

def test_unrelated():
    pathlib.Path("modules").write_text(" ".join(["", *sys.modules]))

def test_hangs(cornhill_exchange):
    pathlib.Path("started").touch()
    threading.Event().wait()
"""
    with start_pytest(tmp_path, source) as run:
        try:
            eventually((tmp_path / "started").exists)
            assert processes_in(tmp_path)
        finally:
            run.kill()
    eventually(lambda: not processes_in(tmp_path))
    modules = (tmp_path / "modules").read_text()
    ours = set(re.findall(r"(?<= )(?:cornhill|msgspec|aiohttp)\b[\w.]*", modules))
    assert ours == {"cornhill", "cornhill.testing", PLUGIN}


def test_a_venue_that_cannot_start_says_why():
    broken = Sandbox(SANDBOX.replace('quote = "USD"', 'quote = "EUR"'))
    with pytest.raises(CornhillError, match=r"did not start.*EUR"), broken:
        pass
