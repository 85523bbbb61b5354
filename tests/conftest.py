import os

import pytest

from tests.support.server import Server


@pytest.fixture
def serve(tmp_path):
    """Starts real servers on `tmp_path`, and ends them after the test."""
    servers = []

    def start(*args, **options):
        servers.append(Server(tmp_path, *args, **options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL 18 of this test process's own."""
    from tests.support.services import Postgres

    with Postgres.running() as server:
        yield server


@pytest.fixture
def bus():
    """A real, empty Valkey."""
    from tests.support.services import Bus

    with Bus.running() as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _strictly((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _strictly((yield))


def _strictly(report):
    """CI has everything that a test could need, so there a skip is a failure."""
    if report.skipped and os.environ.get("CORNHILL_STRICT"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
