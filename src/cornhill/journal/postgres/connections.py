"""What every connection to PostgreSQL must pass, the journal's and the store's alike.

A URL may hold a password, so it goes to the driver and nowhere else: no message quotes it.
"""

import ipaddress
import os
import re
import ssl
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

OLDEST_VERSION = 18
COMPRESS_QUICKLY = """
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)
"""
"""If the server was built with LZ4. Its default method takes ten times as long."""

# Unless the URL says otherwise, a server that has gone silent is given up within half a minute.
_DEFAULTS = {
    "application_name": "cornhill",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    # Of several hosts, find the primary. In turn, a replaced one might always be found first.
    "target_session_attrs": "read-write",
    "load_balance_hosts": "random",
}
_BYPASSING_ROLES = """
    SELECT rolname FROM pg_roles
    WHERE (rolsuper OR rolbypassrls) AND pg_has_role(session_user, oid, 'MEMBER')
"""


class Unfit(Exception):
    """What is wrong with a URL, in words that follow the name of its variable."""


def driver_options(url: str) -> dict[str, Any]:
    try:
        given: dict[str, Any] = conninfo_to_dict(url.replace("+psycopg://", "://", 1))
    except psycopg.Error:
        given = {}
    # A stray @ or / puts part of the password in a field that the driver's errors would quote.
    has_stray = "@" in given.get("host", "") + given.get("dbname", "")
    if not given or has_stray or not re.fullmatch("[0-9,]*", given.get("port", "")):
        raise Unfit(
            "cannot be read: write postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with any special character percent-encoded"
        )
    return _DEFAULTS | given | _tls_options(given) | {"client_encoding": "UTF8"}


def vet(driver: psycopg.Connection[Any]) -> None:
    version = driver.info.server_version // 10_000
    if version < OLDEST_VERSION:
        raise Unfit(f"leads to PostgreSQL {version}: upgrade it to {OLDEST_VERSION} or newer")
    if driver.info.parameter_status("server_encoding") != "UTF8":
        raise Unfit("names a database that cannot hold all text: create one with ENCODING 'UTF8'")
    if driver.execute(_BYPASSING_ROLES).fetchone():
        raise Unfit(
            "names a role that can bypass row security, and so read every environment: "
            "use one that is NOSUPERUSER NOBYPASSRLS, and a member of no role that is not"
        )


def _tls_options(given: dict[str, Any]) -> dict[str, Any]:
    address = given.get("hostaddr") or os.environ.get("PGHOSTADDR")
    hosts = address or given.get("host") or os.environ.get("PGHOST", "")
    is_service = "service" in given or "PGSERVICE" in os.environ  # whose file may name any host
    is_local = not is_service and all(map(_is_local, hosts.split(",")))
    mode = given.get("sslmode", "disable" if is_local else "verify-full")
    if mode not in ("disable", "verify-full"):
        raise Unfit(
            "has an sslmode that would not verify the server: "
            "use verify-full, or disable on a network that you trust"
        )
    if mode == "disable" or "sslrootcert" in given:
        return {"sslmode": mode}
    return {"sslmode": mode, "sslrootcert": ssl.get_default_verify_paths().cafile or "system"}


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("", "localhost") or host.startswith("/")
