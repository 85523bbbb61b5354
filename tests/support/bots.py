"""ccxt and freqtrade, each in an environment of its own, since they pin their dependencies.

An address missing from a configuration would be the real Bybit's, so they run only in a namespace.
"""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import CACHE

REQUIREMENTS = {"ccxt": ["ccxt==4.6.0"], "freqtrade": ["freqtrade==2026.9", "ccxt==4.6.0"]}

_PYTHON = "CORNHILL_TEST_BOT_PYTHON"
_UV = [sys.executable, "-m", "uv", "--quiet"]


def install(name, monkeypatch):
    """Installed once, outside the namespace, and kept between runs."""
    if _PYTHON in os.environ:
        return
    CACHE.mkdir(exist_ok=True)
    assert CACHE.lstat().st_uid == os.getuid(), f"{CACHE} is another user's: set TMPDIR"
    folder = CACHE / "-".join(REQUIREMENTS[name]).replace("==", "-")
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            _uv("venv", "--clear", "--python", sys.executable, folder)
            _uv("pip", "install", "--python", folder, *REQUIREMENTS[name])
            (folder / "complete").touch()
    monkeypatch.setenv(_PYTHON, str(folder / "bin/python"))


def launch(*arguments, **options):
    """Starts the installed bot's Python, with none of our settings and no proxy."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert all(route.startswith("lo\t") for route in routes), "use `in_namespace`"
    environment = {"PATH": os.environ["PATH"], "HOME": str(options["cwd"])}
    command = [os.environ[_PYTHON], *map(str, arguments)]
    return subprocess.Popen(command, env=environment, text=True, **options)


def _uv(*arguments):
    done = subprocess.run([*_UV, *arguments], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"uv could not install it: {done.stderr.strip()[-300:]}")
