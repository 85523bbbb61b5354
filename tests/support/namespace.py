"""Runs a test or a command where the only network is a loopback that carries multicast."""

import functools
import os
import subprocess
import sys
import tempfile

import pytest

_INSIDE = "CORNHILL_TEST_NAMESPACE"
_SET_UP = 'ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo && exec "$@"'


def isolated(*command):
    """`command`, to be run in a network namespace of its own. Skips the test if none can be had."""
    prefix = ["unshare", "-rn", "sh", "-c", f"PATH=$PATH:/usr/sbin:/sbin; {_SET_UP}", "sh"]
    try:
        subprocess.run([*prefix, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this needs `unshare -rn` and `ip`")
    return [*prefix, *command]


def in_namespace(test):
    """Decorates a test, which then runs in a second pytest, inside such a namespace."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        if os.environ.get(_INSIDE):
            test(*args, **kwargs)
            return
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        node = f"{test.__code__.co_filename}::{name.partition('::')[2]}"
        command = isolated(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", node)
        environment = os.environ | {_INSIDE: "1", "CORNHILL_STRICT": "1"}
        with tempfile.TemporaryDirectory() as folder:  # or it would take root's
            command += ["--basetemp", folder]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
