// The two ways in: a one-time link, and OpenID's code flow with PKCE (RFC 7636).
// Both arrive in the address's fragment, which is never sent to a server.

import { keepTokens } from "./credentials.js";
import { Refusal, send } from "./http.js";

const ATTEMPT = "cornhill.attempt";
const HOME = `${location.origin}/`;

/** Signs in with the secret in the address, if it has one, after taking that out of sight. */
export async function finishSignIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("link") && !given.has("state")) return;
  history.replaceState(null, "", HOME);
  if (given.has("state")) return finishSignOn(given);
  keepTokens(await send("POST", "/v1/session/link", { body: { link: given.get("link") } }));
}

export async function beginSignOn({ issuer, client_id, authorization_endpoint }) {
  const [state, code_verifier] = [randomText(), randomText()];
  sessionStorage.setItem(ATTEMPT, JSON.stringify({ issuer, state, code_verifier }));
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(code_verifier));
  const request = {
    client_id,
    state,
    scope: "openid",
    redirect_uri: HOME,
    response_type: "code",
    response_mode: "fragment",
    code_challenge: base64url(new Uint8Array(digest)),
    code_challenge_method: "S256",
  };
  const url = new URL(authorization_endpoint);
  for (const [name, value] of Object.entries(request)) url.searchParams.set(name, value);
  location.assign(url);
}

async function finishSignOn(given) {
  const { issuer, state, code_verifier } = JSON.parse(sessionStorage.getItem(ATTEMPT)) ?? {};
  sessionStorage.removeItem(ATTEMPT);
  // A provider that names itself must be the one that was asked (RFC 9207).
  if (given.get("state") !== state || (given.get("iss") ?? issuer) !== issuer) {
    throw new Refusal({ title: "This sign-in did not begin in this tab", detail: "begin again" });
  }
  if (!given.has("code")) {
    const detail = given.get("error_description") ?? given.get("error");
    throw new Refusal({ title: "The provider did not sign you in", detail });
  }
  const body = { issuer, code: given.get("code"), code_verifier, redirect_uri: HOME };
  keepTokens(await send("POST", "/v1/session/code", { body }), issuer);
}

const randomText = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

function base64url(bytes) {
  const text = btoa(String.fromCharCode(...bytes));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
