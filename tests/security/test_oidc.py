"""Tokens of real OpenID providers, through rotations and outages."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import jwt
import pytest
from jwt.utils import base64url_encode

from cornhill.access.oidc import OutsideIssuers
from cornhill.model.errors import CornhillError
from cornhill.model.records import account_id
from tests.support.certificates import TlsServer
from tests.support.providers import Provider, SigningKey
from tests.support.rigs import wait_until
from tests.support.server import VENUE, Client, cornhill
from tests.support.sockets import private_socket


@pytest.fixture(scope="module")
def provider(tmp_path_factory, authority):
    with Provider(tmp_path_factory.mktemp("provider"), authority) as provider:
        yield provider.publish(SigningKey("one", "RS256"))


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    """Its key has the same id as the other provider's."""
    with Provider(tmp_path_factory.mktemp("rival")) as rival:
        yield rival.publish(SigningKey("one", "EdDSA"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority, provider, rival):
    venue = VENUE.replace("rate = 1000000", "rate = 1\nburst = 5")
    flags = ["--oidc-issuer", provider.issuer, "--oidc-issuer", rival.issuer]
    flags += ["--tls-client-ca", authority.certificate]
    server = TlsServer(tmp_path_factory.mktemp("oidc"), authority, *flags, venue=venue)
    server.command = ["env", f"SSL_CERT_FILE={authority.certificate}", *server.command]
    with server:
        yield server


def status(server, token):
    return Client(server, token).get("/v1/account").status


def test_an_outside_subject_has_the_roles_of_its_realm(server, provider):
    ana, olga, guest = (Client(server, provider.token(name)) for name in ("ana", "olga", "guest"))
    transfer = {"id": "1", "account": ana.get("/v1/account").ok()["id"], "asset": "USD"}
    transfer["amount"] = "100"
    assert ana.post("/v1/admin/transfers", transfer).status == 403
    olga.post("/v1/admin/transfers", transfer).ok()
    with private_socket(server.public, f"?access_token={ana.token}") as desk:
        placed = desk.ask("place", symbol="BTC-USD", side="buy", price="10", quantity="1")
    assert placed["order"]["status"] == "open"
    assert olga.place("buy", 1, 10).status == guest.get("/v1/account").status == 403


def test_namesakes_share_neither_an_account_nor_a_rate_bucket(server, provider, rival):
    key = server.trader("cy").post("/v1/keys", {}).ok()["id"]
    subjects = {
        f"{each.issuer}|{name}": each.handmade_token(sub=name, client_id=key, azp="portal")
        for each in (provider, rival)
        for name in ("cy", key)
    }
    for subject, token in (subjects | {"cy": server.token("cy")}).items():
        client = Client(server, token)
        assert client.get("/v1/account").ok()["id"] == account_id(subject)
        client.delete("/v1/orders").ok()
        wait_until(lambda client=client: client.delete("/v1/orders").status == 429)


def test_an_outside_subjects_key_works_and_an_operator_can_name_the_subject(server, provider):
    ben, subject = Client(server, provider.token("ben")), f"{provider.issuer}|ben"
    key = ben.post("/v1/keys", {}).ok()
    grant = {"client_id": key["id"], "client_secret": key["secret"]}
    grant["grant_type"] = "client_credentials"
    bot = Client(server, server.public.post("/v1/token", grant).ok()["access_token"])
    assert bot.get("/v1/account").ok()["id"] == account_id(subject)

    server.ops.put("/v1/admin/connections", {"id": subject, "suspended": True}).ok()
    assert ben.post("/v1/keys", {}).refusal == (422, "ClientSuspended")
    server.ops.delete(f"/v1/admin/connections/{quote(subject, safe='')}").ok()
    ben.post("/v1/keys", {}).ok()


def test_a_token_is_refused_unless_every_claim_holds(server, provider, rival):
    make, now = provider.handmade_token, int(time.time())
    claims = jwt.decode(make(), options={"verify_signature": False})
    wrong = {
        "for another environment": provider.token("ana", "cornhill-other"),
        "for no audience": make(aud=None),
        "of an unknown issuer": make(iss=f"{provider.issuer}/"),
        "signed by the other issuer": make(rival.key),
        "signed by a stranger": make(SigningKey("one", "RS256")),
        "unsigned": jwt.encode(claims, None, "none", {"kid": "one"}),
        "symmetric": jwt.encode(claims, provider.key.as_jwk()["n"], "HS256", {"kid": "one"}),
        "of another algorithm": jwt.encode(claims, provider.key.private, "PS256", {"kid": "one"}),
        "nested too deeply": jwt.api_jws.encode(b"[" * 5000, None, "none"),
        "with a list for a key id": base64url_encode(b'{"kid": []}').decode() + ".e30.",
        "not ASCII": "é.é.é",
        "expired": make(exp=now - 1),
        "everlasting": make(exp=None),
        "early": make(nbf=now + 600),
        "without a subject": make(sub=None),
        "with a subject of two lines": make(sub="a\nb"),
        "with a long subject": make(sub="a" * 250),
        "with roles as text": make(realm_access={"roles": "trader"}),
        "asking for another proof": make(cnf={"jkt": "abc"}),
    }
    assert status(server, make(iat=now + 10, aud=["account", "cornhill-test"])) == 200
    assert {why: status(server, token) for why, token in wrong.items()} == dict.fromkeys(wrong, 401)
    assert status(server, make(realm_access=None, roles=["trader"], recovery=True)) == 403


def test_the_provider_can_bind_a_token_to_a_certificate(server, provider, authority):
    own, other = authority.issue("bound"), authority.issue("other")
    token = provider.token("bound", identity=own)
    statuses = [status(server.presenting(each), token) for each in (own, other, None)]
    assert statuses == [200, 401, 401]


def test_a_new_key_works_at_once_and_unknown_keys_cause_few_fetches(serve, tmp_path):
    old, new = SigningKey("old"), SigningKey("new")
    with Provider(tmp_path) as provider, ThreadPoolExecutor(8) as pool:
        server = serve(flags=["--oidc-issuer", provider.publish(old).issuer])
        before = provider.token("ana")
        assert status(server, before) == 200
        after = provider.publish(new, old).token("ana")
        began = time.monotonic()
        assert set(pool.map(lambda token: status(server, token), [after, before] * 4)) == {200}
        for number in range(30):
            assert status(server, provider.handmade_token(SigningKey(str(number)))) == 401
        assert provider.key_fetches <= 1 + (time.monotonic() - began) // 5


def test_an_outage_stops_nothing_and_a_withdrawn_key_stops_its_tokens(serve, tmp_path):
    with Provider(tmp_path) as provider:
        server = serve(flags=["--oidc-issuer", provider.issuer, "--oidc-refresh-seconds", "1"])
        server.trader("ana").get("/v1/account").ok()
        provider.publish(SigningKey("old"))
        ana, unseen = provider.token("ana"), provider.token("ben")
        wait_until(lambda: status(server, ana) == 200)

        with private_socket(Client(server, ana)) as desk:
            provider.stop()
            failures = server.log.read_text().count("cannot fetch")
            wait_until(lambda: server.log.read_text().count("cannot fetch") > failures)
            assert status(server, unseen) == 200
            assert "error" not in desk.ask("cancel_all")

            provider.publish(SigningKey("new"))
            wait_until(lambda: status(server, ana) == 401)
            assert desk.rest()[1].code == 1008
        assert status(server, provider.token("ana")) == 200


def test_keys_come_only_from_a_verified_provider_that_answers_to_its_name(
    serve, tmp_path, provider, rival
):
    with Provider(tmp_path) as misnamed:
        misnamed.publish(SigningKey("one"), issuer=rival.issuer)
        server = serve(flags=["--oidc-issuer", provider.issuer, "--oidc-issuer", misnamed.issuer])
        assert [status(server, each.token("ana")) for each in (provider, misnamed)] == [401, 401]
    wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in server.log.read_text())
    wait_until(lambda: f"it calls itself {rival.issuer}" in server.log.read_text())


def test_each_environment_has_its_own_audience(serve, tmp_path, rival):
    other = tmp_path / "other.toml"
    other.write_text(VENUE.replace('"test"', '"other"'))
    flags = [other, "--oidc-issuer", rival.issuer, "--oidc-audience"]
    server = serve(flags=[*flags, "{env}-api"])
    client = Client(server, rival.token("ana", "other-api"))
    for host, expected in [("other", 200), ("test", 401)]:
        assert client.request("GET", "/v1/account", headers={"Host": host}).status == expected

    shared = cornhill("serve", server.file, "--data", server.data, "--port", 0, *flags, "api")
    assert shared.stderr.endswith("put {env} in --oidc-audience\n")


@pytest.mark.parametrize("issuer", ["http://sso.invalid", "sso.invalid", "https://sso.invalid/a|b"])
def test_an_issuer_is_https_unless_it_is_on_loopback(issuer):
    with pytest.raises(CornhillError, match="must be an https URL"):
        OutsideIssuers([issuer], "console")
