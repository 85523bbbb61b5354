"""Peers that need an environment of their own, kept under `.peers/`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.support.run import ROOT

_UV = [sys.executable, "-m", "uv", "--quiet"]


class Unavailable(Exception):
    """Says, in a few words for the table, why a peer cannot run here."""


def installed(run, name, requirements, python_minor):
    """The `bin` of an environment that holds `requirements`. A quick run installs none."""
    folder = ROOT / ".peers" / name
    stamp, wanted = folder / "requirements.txt", "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        if run.is_quick:
            raise Unavailable("only a full run installs it")
        _uv("venv", "--clear", "--python", _python(python_minor), folder)
        _uv("pip", "install", "--compile-bytecode", "--python", folder, *requirements)
        stamp.write_text(wanted)
    return folder / "bin"


def _python(minor):
    """Ours if it is new enough, or else the first on this machine that is. None is downloaded."""
    found = subprocess.run([*_UV, "python", "find", f">=3.{minor}"], capture_output=True, text=True)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [
        sys.executable,
        found.stdout.strip(),
        *sorted(pyenv.glob("versions/*/bin/python3")),
    ]
    test = f"import sys; sys.exit(sys.version_info < (3, {minor}))"
    for python in filter(shutil.which, candidates):
        if subprocess.run([python, "-c", test], capture_output=True).returncode == 0:
            return python
    raise Unavailable(f"it needs Python 3.{minor} or newer, and none was found")


def _uv(*arguments):
    if subprocess.run([*_UV, *arguments]).returncode:
        raise Unavailable("uv could not install it")
