// The user's tokens, and the label of the account that this tab uses.
// Each tab keeps the tokens in its session storage, so they outlast a reload and go with the last
// tab. Open tabs tell each other of every change, and so share one session.

import { refusal, send } from "./http.js";
import { sleep } from "./pacing.js";

const TOKENS = "cornhill.tokens";
const LABEL = "cornhill.account";
const REASON = "cornhill.signed-out";
/** A lock that every open tab shares. */
const OPEN_TABS = "cornhill.tabs";
const ANSWER_MS = 2000;

const tabs = new BroadcastChannel(TOKENS);
const stored = () => JSON.parse(sessionStorage.getItem(TOKENS));
const isDue = (tokens) => tokens?.refresh_token && Date.now() >= tokens.renewAt;

export const accountLabel = () => sessionStorage.getItem(LABEL) ?? "main";
export const chooseAccount = (label) => sessionStorage.setItem(LABEL, label);

/** Takes the session of any open tab. A sign-out there empties this one too, even if hidden. */
export async function joinTabs() {
  tabs.onmessage = ({ data: { kind, tokens } }) => {
    if (kind === "question") tabs.postMessage({ kind: "answer", tokens: stored() });
    else if (kind === "sign-out") leave("");
    else if (tokens?.keptAt > (stored()?.keptAt ?? 0)) store(tokens);
  };
  await askTabs(0);
  navigator.locks.request(OPEN_TABS, { mode: "shared" }, () => new Promise(() => {}));
}

/** Null if nobody is signed in. A provider's token is renewed once half its life has gone. */
export async function accessToken() {
  // A refresh token may work only once, so tabs take turns.
  if (isDue(stored())) await navigator.locks.request(TOKENS, renew);
  return stored()?.access_token ?? null;
}

export function keepTokens(tokens, issuer) {
  const keptAt = Date.now();
  store({ ...tokens, issuer, keptAt, renewAt: keptAt + ((tokens.expires_in ?? 60) * 1000) / 2 });
  tabs.postMessage({ kind: "change", tokens: stored() });
}

/** Revokes the session, and forgets it even if that fails. */
export function signOut() {
  return navigator.locks.request(TOKENS, () =>
    revoke(stored() ?? {}).then(
      () => forgetSession(""),
      (error) => forgetSession(`the session could not be revoked: ${refusal(error).detail}`),
    ),
  );
}

/** In every tab. */
export function forgetSession(reason) {
  tabs.postMessage({ kind: "sign-out" });
  leave(reason);
}

/** What there is to say of the last session's end. It is told once. */
export function takeSignOutReason() {
  const reason = sessionStorage.getItem(REASON);
  sessionStorage.removeItem(REASON);
  return reason;
}

function store(tokens) {
  sessionStorage.setItem(TOKENS, JSON.stringify(tokens));
}

/** Reloads the page, so that nothing of the user's stays on it. */
function leave(reason) {
  tabs.onmessage = null;
  sessionStorage.clear();
  sessionStorage.setItem(REASON, reason);
  location.replace("/");
}

/** Waits for another tab's tokens, if more tabs are open than this one counts for. */
async function askTabs(own) {
  const { held } = await navigator.locks.query();
  if (held.filter(({ name }) => name === OPEN_TABS).length <= own) return;
  const { promise, resolve } = Promise.withResolvers();
  const hear = ({ data }) => data.kind === "answer" && resolve();
  tabs.addEventListener("message", hear);
  tabs.postMessage({ kind: "question" });
  await Promise.race([promise, sleep(ANSWER_MS)]);
  tabs.removeEventListener("message", hear);
}

async function revoke({ access_token, issuer, refresh_token }) {
  const headers = { Authorization: `Bearer ${access_token}` };
  if (refresh_token) await send("POST", "/v1/session/revoke", { body: { issuer, refresh_token } });
  else if (access_token && !issuer) await send("POST", "/v1/session/end", { headers });
}

async function renew() {
  if (isDue(stored())) await askTabs(1); // one may have renewed them a moment ago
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
