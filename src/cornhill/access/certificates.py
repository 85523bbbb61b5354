"""The thumbprint that binds a token to a client certificate (RFC 8705, 3.1)."""

from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

from cornhill.model.errors import CornhillError


def thumbprint(der: bytes) -> str:
    return urlsafe_b64encode(sha256(der).digest()).rstrip(b"=").decode()


def thumbprint_of_file(file: Path) -> str:
    """Of the file's first certificate, which in a chain is the client's own."""
    from cryptography.hazmat.primitives.serialization import Encoding  # a server never needs these
    from cryptography.x509 import load_pem_x509_certificate

    try:
        return thumbprint(load_pem_x509_certificate(file.read_bytes()).public_bytes(Encoding.DER))
    except ValueError:
        raise CornhillError(f"{file} holds no certificate: give one in PEM form") from None
