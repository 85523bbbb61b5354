"""A certificate authority for one test run, and a server that is reached over TLS."""

import copy
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.server import Server

_SIGNS_CERTIFICATES = x509.KeyUsage(*[False] * 5, True, *[False] * 3)


class Identity(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        powers = [x509.BasicConstraints(ca=True, path_length=0), _SIGNS_CERTIFICATES]
        self.certificate = self._sign("authority", self._key, powers).certificate
        self.server = self.issue("server")

    def issue(self, name):
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        return self._sign(name, ec.generate_private_key(ec.SECP256R1()), [loopback])

    def context(self, identity=None):
        """For a client that trusts this authority alone."""
        context = ssl.create_default_context(cafile=self.certificate)
        if identity is not None:
            context.load_cert_chain(*identity)
        return context

    def _sign(self, name, key, extensions):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("authority", name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        for key_id in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(key_id, critical=False)
        files = Identity(self._folder / f"{name}.pem", self._folder / f"{name}.key")
        files.certificate.write_bytes(builder.sign(self._key, SHA256()).public_bytes(Encoding.PEM))
        files.key.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        return files


class TlsServer(Server):
    def __init__(self, folder, authority, *flags, **options):
        own = ["--tls-cert", authority.server.certificate, "--tls-key", authority.server.key]
        super().__init__(folder, flags=[*own, *flags], **options)
        self.authority, self.context = authority, authority.context()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def connect(self):
        return self.context.wrap_socket(super().connect(), server_hostname="127.0.0.1")

    def presenting(self, identity):
        """The same server, as reached with a client certificate."""
        other = copy.copy(self)
        other.context = self.authority.context(identity)
        return other
