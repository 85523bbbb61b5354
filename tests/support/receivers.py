"""An audit endpoint on loopback, and a certificate for it."""

import json
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.services import HOST


class AuditSink(HTTPServer):
    """It takes a request unless `status_of`, given its items, answers other than 200."""

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.status_of = lambda items: 200
        self.items, self.requests = [], []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status_of(body["items"])
        if status == 200:
            self.server.items += body["items"]
        self.server.requests.append((self.path, self.headers, body["environment"], status))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def audit_sink(certificate=None):
    """With a certificate it speaks TLS, and wants that same one from its clients."""
    with AuditSink() as sink:
        sink.url = f"http{'s' if certificate else ''}://{HOST}:{sink.server_port}/audit?v=1"
        if certificate is not None:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(certificate)
            sink.socket = context.wrap_socket(sink.socket, server_side=True)
        threading.Thread(target=sink.serve_forever, args=[0.01], daemon=True).start()
        yield sink
        sink.shutdown()


def self_signed(path, address=HOST):
    """Writes a certificate for this address, and its key, to one file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, pkcs8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    return str(path)
