"""The console's files and its sign-in routes, without a browser."""

import re
import subprocess
import sys
import time
from pathlib import Path

import jwt
import pytest

import cornhill.console
from cornhill.access import links
from tests.console.tabs import link
from tests.support.server import Client
from tests.support.server import cornhill as command
from tests.support.sockets import private_socket

SCRIPTS = sorted(Path(cornhill.console.__file__).parent.rglob("*.js"))


def spend(server, address):
    return server.public.post("/v1/session/link", {"link": address.partition("#link=")[2]})


def test_the_page_needs_no_token_and_may_run_only_this_hosts_files(server):
    reply = server.public.get("/")
    policy = dict(
        each.split(" ", 1) for each in reply.headers["Content-Security-Policy"].split("; ")
    )
    assert policy["default-src"] == "'self'"
    assert set(policy.values()) == {"'self'", "'none'"}
    assert reply.headers["Referrer-Policy"] == "no-referrer"
    assert re.findall(r"<script(.*?)</script>", reply.ok()) == [
        ' type="module" src="/console/main.js">'
    ]


def test_no_script_can_turn_text_into_markup_or_code():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|srcdoc|document\.write|\beval\(")
    assert len(SCRIPTS) > 20
    assert [script.name for script in SCRIPTS if sinks.search(script.read_text())] == []


@pytest.mark.parametrize("path", ["__init__.py", "../gateway/console.py", "%2e%2e/py.typed", "lib"])
def test_only_the_consoles_own_files_are_served(server, path):
    assert server.public.get(f"/console/{path}").refusal == (404, "NotFound")


def test_an_unchanged_file_is_not_sent_again(server):
    tag = server.public.get("/console/main.js").headers["ETag"]
    again = server.public.request("GET", "/console/main.js", headers={"If-None-Match": tag})
    assert again.status == 304


def test_the_chart_library_is_found_without_importing_it():
    script = "import sys, cornhill.gateway.console as c"
    script += "; print('/console/plotly.js' in c.handlers(), 'plotly' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"


def test_a_link_from_the_command_line_works_once_even_across_a_crash(serve):
    server = serve()
    made = command("link", "olga", "--data", server.data, "--role", "ops", "--url", server.url)
    assert made.stdout.startswith(f"{server.url}/#link=")
    address = made.stdout.strip()
    first = spend(server, address)
    assert first.headers["Cache-Control"] == "no-store"
    olga = Client(server, first.ok()["access_token"])
    [entry] = olga.all("/v1/admin/audit?kind=sign_in")
    assert entry["actor"] == "olga"
    assert spend(server, address).refusal == (401, "Unauthenticated")

    written = [server.log.read_bytes(), *map(Path.read_bytes, server.directory.rglob("*.journal"))]
    assert not any(address.rpartition(".")[2].encode() in each for each in written)
    server.kill()
    assert "has been used" in spend(server.start(), address).body["detail"]


def test_signing_out_revokes_one_session_and_its_sockets_even_across_a_crash(serve):
    server = serve()
    ended, other = (
        Client(server, spend(server, link(server, "ana")).ok()["access_token"]) for _ in range(2)
    )
    socket = private_socket(ended)
    ended.post("/v1/session/end").ok()
    assert socket.rest()[1].code == 1008
    assert server.trader("ana").post("/v1/session/end").refusal == (403, "Forbidden")
    server.kill()
    server.start()
    assert [each.get("/v1/account").status for each in (ended, other)] == [401, 200]


def test_a_link_lapses(server, monkeypatch):
    claims = jwt.decode(link(server, "ana").partition("=")[2], options={"verify_signature": False})
    assert claims["exp"] <= time.time() + 15 * 60
    monkeypatch.setattr(links, "LINK_SECONDS", -1)
    assert "expired" in spend(server, link(server, "ana")).body["detail"]


def test_a_link_is_no_token_and_a_token_is_no_link(server):
    address = link(server, "ana")
    assert Client(server, address.partition("=")[2]).get("/v1/account").status == 401
    assert spend(server, f"#link={server.token('ana')}").status == 401
    assert spend(server, address[:-4]).status == 401
    spend(server, address).ok()


def test_a_session_lists_what_the_policies_allow_and_follows_their_changes(server):
    rita = Client(server, server.token("rita", "risk"))
    assert server.public.get("/v1/session").ok()["actions"] == ["markets:read"]
    assert "limits:write" in rita.get("/v1/session").ok()["actions"]
    text = 'forbid (principal == User::"rita", action == Action::"limits:write", resource);'
    server.ops.put("/v1/admin/policy-sets/not-rita", {"text": text}).ok()
    session = rita.get("/v1/session").ok()
    assert (session["subject"], session["roles"]) == ("rita", ["risk"])
    assert {"limits:read", "limits:write"} & set(session["actions"]) == {"limits:read"}


def test_a_code_is_sent_only_to_an_issuer_that_the_venue_trusts(server):
    grant = {"issuer": server.url, "code": "c", "code_verifier": "v", "redirect_uri": server.url}
    assert server.public.post("/v1/session/code", grant).refusal == (404, "NotFound")
