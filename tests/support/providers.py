"""The real `oidc-provider` on Node, with keys that a test chooses."""

import base64
import fcntl
import hashlib
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from tests.support.programs import CACHE, installed
from tests.support.rigs import wait_until

NODE = "nodejs=24"
SOURCE = Path(__file__).with_name("oidc")
ROLES = {"ana": ["trader"], "ben": ["trader"], "bound": ["trader"], "olga": ["ops"], "guest": []}


class SigningKey:
    def __init__(self, id, algorithm="ES256"):
        self.id, self.algorithm = id, algorithm
        if algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
        elif algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        else:
            self.private = rsa.generate_private_key(65537, 2048)

    def as_jwk(self):
        fields = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.private, as_dict=True)
        fields.pop("key_ops", None)
        return fields | {"kid": self.id, "alg": self.algorithm, "use": "sig"}


class Provider:
    """Keeps its address through restarts. With an `authority` it speaks TLS."""

    def __init__(self, folder, authority=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.issuer = f"{'https' if authority else 'http'}://127.0.0.1:{port}"
        self.authority, self.log = authority, folder / f"provider-{port}.log"
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def publish(self, *keys, **discovery):
        """Start afresh with these keys, signing with the first."""
        self.stop()
        self.key = keys[0]
        settings = {"issuer": self.issuer, "roles": ROLES, "discovery": discovery}
        settings["keys"] = [key.as_jwk() for key in keys]
        if self.authority:
            own = self.authority.server
            settings["tls"] = {"cert": own.certificate.read_text(), "key": own.key.read_text()}
        script = (SOURCE / "provider.mjs").read_text()
        command = [installed(NODE) / "node", "--input-type=module", "-e", script, "provider"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, json.dumps(settings)], cwd=_packages(), stdout=log, stderr=log
            )
        wait_until(lambda: "ready\n" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def token(self, name, audience="cornhill-test", identity=None):
        """By the client credentials grant."""
        form = f"grant_type=client_credentials&resource=urn:{audience}".encode()
        basic = base64.b64encode(f"{name}:secret".encode()).decode()
        request = urllib.request.Request(f"{self.issuer}/token", form)
        request.add_header("Authorization", f"Basic {basic}")
        context = self.authority and self.authority.context(identity)
        direct = urllib.request.ProxyHandler({})
        opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=context))
        with opener.open(request) as response:
            return json.load(response)["access_token"]

    def handmade_token(self, key=None, **changes):
        """One that the provider would not make. A claim changed to None is left out."""
        key = key or self.key
        claims = {"iss": self.issuer, "aud": "cornhill-test", "sub": "ana"}
        claims |= {"exp": int(time.time()) + 600, "realm_access": {"roles": ["trader"]}} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(claims, key.private, key.algorithm, {"kid": key.id})

    @property
    def key_fetches(self):
        return self.log.read_text().count("GET /jwks")


def _packages():
    """A folder with the locked npm packages, installed once. Processes may ask at once."""
    node = installed(NODE)
    digest = hashlib.sha256((SOURCE / "package-lock.json").read_bytes()).hexdigest()
    folder = CACHE / f"oidc-provider-{digest[:12]}"
    with (CACHE / "npm-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
            command = [node / "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            path = {"PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
            subprocess.run(command, cwd=folder, env=os.environ | path, check=True)
            (folder / "complete").touch()
    return folder
