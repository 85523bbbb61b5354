"""The master key, and every secret that derives from it. None of them is ever journalled."""

import hmac
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from cornhill.model.errors import CornhillError
from cornhill.model.records import ApiKey, Role

MASTER_KEY_VARIABLE = "CORNHILL_MASTER_KEY_FILE"
MASTER_KEY_NAME = "master.key"
MIN_MASTER_BYTES = 32
NONCE_BYTES = 16


class Keyring:
    """An environment's secrets. Its id is a nonce and a check, which proves the master key."""

    def __init__(self, directory: Path, environment_id: bytes) -> None:
        path = master_path(directory)
        self._master = _read_master(path)
        self.id = environment_id
        if not hmac.compare_digest(environment_id, _id(self._master, environment_id[:NONCE_BYTES])):
            raise CornhillError(
                f"{path} is not the master key that {directory} was created with. "
                f"Restore the right file, or point {MASTER_KEY_VARIABLE} at it."
            )

    @property
    def signing_key(self) -> bytes:
        return _derive(self._master, self.id, "token signing")

    def secret(self, key: ApiKey) -> str:
        return _derive(self._master, self.id, f"api key {key.id} {key.nonce}").hex()


def new_key(trader: str, label: str, roles: Iterable[Role], parent: str | None = None) -> ApiKey:
    id, nonce = f"key-{secrets.token_hex(10)}", secrets.token_hex(NONCE_BYTES)
    return ApiKey(id, nonce, trader, label, tuple(sorted(roles)), parent)


def new_environment_id(directory: Path) -> bytes:
    """Also makes the directory's master key, unless there is one already."""
    path = master_path(directory)
    is_there = path.exists() and path.stat().st_size > 0
    if MASTER_KEY_VARIABLE not in os.environ and not is_there:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(secrets.token_bytes(MIN_MASTER_BYTES))
            file.flush()
            os.fsync(file.fileno())
    return _id(_read_master(path), secrets.token_bytes(NONCE_BYTES))


def master_path(directory: Path) -> Path:
    return Path(os.environ.get(MASTER_KEY_VARIABLE, directory / MASTER_KEY_NAME))


def _read_master(path: Path) -> bytes:
    try:
        master = path.read_bytes()
    except OSError as error:
        raise CornhillError(
            f"cannot read the master key {path}: {error.strerror}. "
            f"Restore it, or point {MASTER_KEY_VARIABLE} at it."
        ) from None
    if len(master) < MIN_MASTER_BYTES:
        raise CornhillError(f"the master key {path} must hold {MIN_MASTER_BYTES} or more bytes")
    return master


def _id(master: bytes, nonce: bytes) -> bytes:
    return nonce + _derive(master, nonce, "environment id")[:NONCE_BYTES]


def _derive(master: bytes, salt: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), 32, salt, f"cornhill {purpose}".encode()).derive(master)
