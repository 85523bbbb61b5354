"""The package under test, run from a folder that is not the checkout."""

import os
from importlib import resources
from pathlib import Path

from tests.support.demo import Demo

SOURCE = Path(__file__).parents[1] / "src" / "cornhill"


def test_the_package_holds_every_file_of_the_source():
    files = [path.relative_to(SOURCE) for path in SOURCE.rglob("*") if path.is_file()]
    wanted = {str(path) for path in files if "__pycache__" not in path.parts}
    package = resources.files("cornhill")
    assert {"cli/venue.toml", "simulation/demo.toml", "store/migrations/env.py"} <= wanted
    assert {name for name in wanted if not package.joinpath(name).is_file()} == set()


def test_the_demo_runs_from_any_folder_and_is_compiled_in_ci(tmp_path):
    demo = Demo(tmp_path, "--no-bots")
    try:
        health = demo.start().public.get("/v1/health").ok()
        assert demo.public.get("/v1/markets/BTC-USD/ticker").ok()["trades"] > 0
    finally:
        demo.kill()
    assert health["compiled"] or not os.environ.get("CORNHILL_STRICT")
