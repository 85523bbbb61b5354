"""Real programs from conda-forge, installed once and kept between runs."""

import asyncio
import fcntl
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Not under the home directory: as root, PostgreSQL runs as `nobody`, who must reach its files.
CACHE = Path(tempfile.gettempdir()) / f"cornhill-programs-{os.getuid()}"


def installed(spec):
    """The `bin` folder of a package such as `postgresql=18`. Processes may ask at once."""
    CACHE.mkdir(exist_ok=True)
    assert CACHE.lstat().st_uid == os.getuid(), f"{CACHE} is another user's: set TMPDIR"
    prefix = CACHE / re.sub(r"\W+", "-", spec)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with ThreadPoolExecutor() as pool:  # a browser's tests have a loop on this thread
                pool.submit(asyncio.run, _install(spec, prefix)).result()
            (prefix / "complete").touch()
    return prefix / "bin"


async def _install(spec, prefix):
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
