"""The package under test, run from a folder that is not the checkout."""

import ast
import os
import re
import subprocess
import sys
from importlib import resources
from pathlib import Path

import pytest

from tests.support.demo import Demo

SOURCE = Path(__file__).parents[1] / "src" / "cornhill"


def test_the_package_holds_every_file_of_the_source():
    files = [path.relative_to(SOURCE) for path in SOURCE.rglob("*") if path.is_file()]
    wanted = {str(path) for path in files if "__pycache__" not in path.parts}
    package = resources.files("cornhill")
    assert {"cli/venue.toml", "simulation/demo.toml", "store/migrations/env.py"} <= wanted
    assert {name for name in wanted if not package.joinpath(name).is_file()} == set()


def test_what_is_compiled_has_sound_types_with_only_what_pip_builds_with(tmp_path):
    """`make` builds beside every dependency, but pip's own environment has none of them."""
    bare, *_ = os.environ.get("CORNHILL_OTHER_PYTHONS", "").split(os.pathsep)
    if not bare:
        pytest.skip("set CORNHILL_OTHER_PYTHONS, as .ci/run does")
    setup = (SOURCE.parents[1] / "setup.py").read_text()
    hot, options = (
        ast.literal_eval(re.search(rf"{name} = (\[.*?\])", setup, re.DOTALL)[1])
        for name in ("HOT", "options")
    )
    options += [f"--python-executable={bare}", f"--cache-dir={tmp_path}"]
    paths = [path for pattern in hot for path in SOURCE.glob(pattern)]
    checked = subprocess.run([sys.executable, "-m", "mypy", *options, *paths], capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()


def test_the_demo_runs_from_any_folder_and_is_compiled_in_ci(tmp_path):
    demo = Demo(tmp_path, "--no-bots")
    try:
        health = demo.start().public.get("/v1/health").ok()
        assert demo.public.get("/v1/markets/BTC-USD/ticker").ok()["trades"] > 0
    finally:
        demo.kill()
    assert health["compiled"] or not os.environ.get("CORNHILL_STRICT")
