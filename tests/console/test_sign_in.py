"""Signing in and out, by link and through a real OpenID provider."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.console.tabs import link
from tests.support.providers import Provider, SigningKey
from tests.support.rigs import wait_until
from tests.support.server import Client, Server


def test_a_links_secret_travels_only_in_one_body_and_signs_in_one_browser(server, new_tab):
    address = link(server, "ana")
    secret = address.partition("=")[2]
    tab = new_tab(server.url).arrive(address)
    expect(tab.page.locator(".subject")).to_have_text("ana")
    assert secret not in tab.page.url
    for request in tab.requests:
        assert secret not in str([request.url.partition("#")[0], request.headers])

    second = new_tab(server.url).arrive(address)
    expect(second.page.locator(".problem")).to_contain_text("The link has been used")
    expect(second.page.locator(".subject")).to_have_count(0)


def tokens(page):
    return page.evaluate("JSON.parse(sessionStorage.getItem('cornhill.tokens'))")


def test_a_session_outlasts_a_reload_but_not_the_last_tab(server, new_tab):
    tab = new_tab(server.url).arrive(link(server, "ana"))
    tab.page.reload()
    expect(tab.page.locator(".subject")).to_have_text("ana")
    browser = tab.page.context
    assert browser.storage_state() == {"cookies": [], "origins": []}
    tab.page.close()
    later = browser.new_page()
    later.goto(f"{tab.url}/#/keys")
    expect(later.locator(".sign-in")).to_be_visible()


def test_signing_out_revokes_the_token_and_leaves_only_public_pages(floor, sign_in):
    tab = sign_in(floor.server, floor.ana.name, at="portfolio")
    copy = Client(floor.server, tokens(tab.page)["access_token"])
    copy.get("/v1/account").ok()
    expect(tab.act("Sign out").page.get_by_role("heading", name="Sign in to test")).to_be_visible()
    assert (tokens(tab.page), copy.get("/v1/account").status) == (None, 401)
    floor.ben.place("sell", 1, 101).ok()
    expect(tab.go(f"trade/{floor.symbol}").ticket).to_contain_text("Sign in to trade")
    expect(tab.levels("asks")).to_have_count(1)


def test_a_sign_out_that_the_venue_did_not_hear_says_so(server, sign_in):
    tab = sign_in(server, "ana", at="keys")
    tab.page.route("**/v1/session/end", lambda route: route.abort())
    expect(tab.act("Sign out").page.locator(".sign-in")).to_contain_text("could not be revoked")
    assert tokens(tab.page) is None


def test_signing_out_empties_a_hidden_tab_too(floor, sign_in):
    tab = sign_in(floor.server, floor.ana.name, at="keys").act("New key").act("Apply")
    expect(tab.page.locator("dialog pre")).to_contain_text("Secret")
    tab.page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    other = tab.page.context.new_page()
    other.goto(f"{tab.url}/#/keys")
    other.get_by_role("button", name="Sign out").click()
    expect(tab.page.locator(".sign-in")).to_be_visible()
    expect(tab.page.locator("dialog")).to_have_count(0)


def test_a_session_that_ends_says_why(server, new_tab):
    tab = new_tab(server.url)
    tab.page.goto(link(server, "ana", seconds=1))
    expect(tab.page.locator(".sign-in")).to_contain_text("The token has expired")


def test_a_trader_is_offered_no_operators_page_and_gets_none_by_asking(floor, sign_in):
    tab = sign_in(floor.server, floor.ana.name, at="portfolio")
    menu = ["Trade", "Markets", "Options", "Portfolio", "History", "API keys"]
    expect(tab.page.locator("nav a")).to_have_text(menu)
    expect(tab.go("limits").page.locator("main")).to_contain_text("You may not use this page")
    assert [each.url for each in tab.requests if "/admin/" in each.url] == []
    status = tab.page.evaluate("""async () => {
        const { call } = await import("/console/lib/api.js");
        return call("GET /v1/admin/limits").catch((refusal) => refusal.status);
    }""")
    assert status == 403


def test_an_auditor_sees_the_lists_and_none_of_their_buttons(server, sign_in):
    tab = sign_in(server, "aldo", "auditor", at="limits")
    expect(tab.row("USD", "Limits").first).to_be_visible()
    expect(tab.page.locator("main").get_by_role("button")).to_have_count(0)


@pytest.fixture(scope="module")
def federated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("federated")
    with Provider(folder) as provider:
        provider.publish(SigningKey("one"))
        server = Server(folder, flags=["--oidc-issuer", provider.issuer])
        try:
            server.start().provider = provider
            wait_until(lambda: server.public.get("/v1/session").ok()["providers"])
            yield server
        finally:
            server.kill()


def begin_sign_on(tab):
    tab.page.goto(tab.url)
    tab.page.get_by_role("button", name="Sign in with").click()
    expect(tab.page.get_by_role("link", name="olga")).to_be_visible()
    return tab


def sign_on(tab, name):
    begin_sign_on(tab).page.get_by_role("link", name=name).click()
    expect(tab.page.locator(".subject")).to_have_text(name)
    return tab


def test_a_provider_signs_an_operator_in_with_pkce(federated, new_tab):
    tab = sign_on(new_tab(federated.url), "olga")
    expect(tab.panel("Status")).to_contain_text("Queue room")
    [asked] = [urlsplit(each.url) for each in tab.requests if "/auth?" in each.url]
    assert parse_qs(asked.query)["code_challenge_method"] == ["S256"]
    assert "code=" not in tab.page.url
    assert "code=" not in federated.log.read_text()


def test_a_code_is_worthless_without_its_verifier(federated, new_tab):
    def alter(route):
        route.continue_(post_data=route.request.post_data_json | {"code_verifier": "x" * 43})

    tab = begin_sign_on(new_tab(federated.url))
    tab.page.route("**/v1/session/code", alter)
    tab.page.get_by_role("link", name="olga").click()
    expect(tab.page.locator(".sign-in")).to_contain_text("The provider said invalid_grant")


def test_an_answer_to_a_sign_in_that_this_tab_did_not_begin_is_dropped(federated, new_tab):
    tab = begin_sign_on(new_tab(federated.url)).arrive(f"{federated.url}/#code=c&state=other")
    expect(tab.page.locator(".sign-in")).to_contain_text("did not begin in this tab")
    assert [each for each in tab.requests if each.url.endswith("/session/code")] == []


def test_a_session_outlives_a_providers_short_token_until_it_signs_out(federated, new_tab):
    tab = sign_on(new_tab(federated.url), "ben")  # whose tokens last 3 s
    first = Client(federated, tokens(tab.page)["access_token"])
    other = tab.page.context.new_page()
    other.goto(f"{tab.url}/#/keys")
    wait_until(lambda: first.get("/v1/account").status == 401)
    expect(tab.go("portfolio").panel("Account")).to_contain_text(f"{federated.provider.issuer}|ben")
    expect(other.locator(".subject")).to_have_text("ben")

    with tab.page.expect_response("**/v1/session/revoke") as revoked:
        tab.act("Sign out")
    assert revoked.value.ok
    for page in tab.page, other:
        expect(page.locator(".sign-in")).to_be_visible()
    again = federated.public.post("/v1/session/refresh", revoked.value.request.post_data_json)
    assert again.body["detail"] == "the provider said invalid_grant"
