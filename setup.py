"""Compiles the hot modules with mypyc. Everything else about the build is in pyproject.toml."""

import shutil
import sysconfig
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

SOURCE = Path("src/cornhill")

# Never list a module that defines msgspec types: mypyc erases their constraints silently.
HOT = [
    "core/**/*.py",
    "model/codec.py",
    "model/errors.py",
    "model/events.py",
    "model/market.py",
    "model/message.py",
    "model/numbers.py",
    "model/orders.py",
    "model/times.py",
    "model/translation.py",
    "access/rates.py",
    "journal/fold.py",
    "marketdata/*.py",
    "store/rows.py",
    "venue/exchange.py",
    "venue/sequencer.py",
]

modules = sorted(
    str(path) for pattern in HOT for path in SOURCE.glob(pattern) if path.name != "__init__.py"
)
compiler = sysconfig.get_config_var("CC").split()[0]

# Without a C compiler the same source runs interpreted, and start-up says so.
setup(
    ext_modules=mypycify(
        ["--follow-imports=silent", "--ignore-missing-imports", "--config-file=", *modules],
        debug_level="0",
        group_name="cornhill",
    )
    if shutil.which(compiler)
    else []
)
