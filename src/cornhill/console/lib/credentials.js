// The user's tokens, which every tab shares, and the label of the account that this tab uses.

import { refusal, send } from "./http.js";

const TOKENS = "cornhill.tokens";
const LABEL = "cornhill.account";
const REASON = "cornhill.signed-out";

const stored = () => JSON.parse(localStorage.getItem(TOKENS));
const isDue = (tokens) => tokens?.refresh_token && Date.now() >= tokens.renewAt;

export const accountLabel = () => sessionStorage.getItem(LABEL) ?? "main";
export const chooseAccount = (label) => sessionStorage.setItem(LABEL, label);

/** Null if nobody is signed in. A provider's token is renewed once half its life has gone. */
export async function accessToken() {
  // A refresh token may work only once, so tabs take turns.
  if (isDue(stored())) await navigator.locks.request(TOKENS, renew);
  return stored()?.access_token ?? null;
}

export function keepTokens(tokens, issuer) {
  const renewAt = Date.now() + ((tokens.expires_in ?? 60) * 1000) / 2;
  localStorage.setItem(TOKENS, JSON.stringify({ ...tokens, issuer, renewAt }));
}

/** Reloads the page, so that nothing of the user's stays on it. */
export function signOut(reason = "") {
  localStorage.removeItem(TOKENS);
  sessionStorage.removeItem(LABEL);
  sessionStorage.setItem(REASON, reason);
  location.replace("/");
}

/** A sign-out in another tab empties this one too, and ends its sockets, even if it is hidden. */
export function followSignOut() {
  window.addEventListener("storage", ({ key, newValue }) => {
    if (key === TOKENS && newValue === null) location.replace("/");
  });
}

/** Why the venue ended the last session. It is told once. */
export function takeSignOutReason() {
  const reason = sessionStorage.getItem(REASON);
  sessionStorage.removeItem(REASON);
  return reason;
}

async function renew() {
  const old = stored();
  if (!isDue(old)) return;
  const { issuer, refresh_token } = old;
  try {
    const tokens = await send("POST", "/v1/session/refresh", { body: { issuer, refresh_token } });
    if (stored()) keepTokens({ refresh_token, ...tokens }, issuer);
  } catch (error) {
    // The access token serves until it expires. After an outage, ask again in 5 s.
    const isFinal = refusal(error).status === 401;
    const kept = { ...old, expires_in: 10, refresh_token: isFinal ? null : refresh_token };
    if (stored()) keepTokens(kept, issuer);
  }
}
