"""TLS in the process: version 1.2 or newer, and client certificates of one authority only."""

import ssl
from pathlib import Path

from cornhill.model.errors import CornhillError

IS_POST_QUANTUM = ssl.OPENSSL_VERSION_INFO >= (3, 5)
"""From that version on, OpenSSL prefers X25519MLKEM768 without being asked."""


def server_context(
    certificate: Path | None, key: Path | None, client_ca: Path | None, requires_client: bool
) -> ssl.SSLContext | None:
    """None if no TLS is asked for."""
    if not (certificate or key or client_ca or requires_client):
        return None
    if certificate is None or key is None:
        raise CornhillError("TLS needs both --tls-cert and --tls-key")
    if requires_client and client_ca is None:
        raise CornhillError("--tls-require-client needs --tls-client-ca")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION  # so that a connection keeps its certificate
    try:
        context.load_cert_chain(certificate, key, password="")  # never prompt
    except OSError as error:
        raise CornhillError(
            f"cannot use {certificate} with {key}: {error.strerror}. "
            "Give a PEM certificate and its own key, unencrypted."
        ) from None
    if client_ca is not None:
        _trust_clients(context, client_ca)
        context.verify_mode = ssl.CERT_REQUIRED if requires_client else ssl.CERT_OPTIONAL
    return context


def key_exchange() -> str:
    if IS_POST_QUANTUM:
        return f"post-quantum key exchange (X25519MLKEM768) is available: {ssl.OPENSSL_VERSION}"
    return (
        f"post-quantum key exchange is not available with {ssl.OPENSSL_VERSION}: "
        "run on a Python that has OpenSSL 3.5 or newer"
    )


def _trust_clients(context: ssl.SSLContext, authority: Path) -> None:
    try:
        context.load_verify_locations(authority)
    except OSError as error:
        raise CornhillError(
            f"cannot use {authority}: {error.strerror}. Give the authority's PEM certificate."
        ) from None
