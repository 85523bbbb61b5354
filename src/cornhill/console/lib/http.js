// One request to the venue. Every failure becomes a `Refusal`, which can be shown in words.

import { sleep } from "./pacing.js";

const TIMEOUT_MS = 15_000;
const LEADER_TRIES = 20;
const LEADER_PAUSE_MS = 250;

/** An RFC 9457 problem. It has no `status` if the venue could not be asked. */
export class Refusal extends Error {
  constructor({ title, detail, code, status }) {
    super(title);
    Object.assign(this, { title, detail, code, status });
  }
}

/** For a `catch`: a refusal is for the user, and anything else is a bug. */
export function refusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/** Answers JSON as an object, and anything else as text. */
export async function send(method, url, { body, headers, timeoutMs = TIMEOUT_MS } = {}) {
  const options = { method, headers, body: JSON.stringify(body), redirect: "manual" };
  for (let tries = 0; tries < LEADER_TRIES; tries++) {
    const { response, answer } = await exchange(url, options, timeoutMs);
    if (response.ok) return answer;
    if (response.type !== "opaqueredirect") throw answer.code ? new Refusal(answer) : lost(method);
    // A follower, which has done nothing. The page may not call the leader's own address, but a
    // load balancer will find it, or this node may take over.
    await sleep(LEADER_PAUSE_MS);
  }
  throw new Refusal({
    title: "This node is not the leader, and did nothing",
    detail: "open the console at the load balancer's address, or the leader's",
  });
}

async function exchange(url, options, timeoutMs) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeoutMs) });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const text = await response.text();
    return { response, answer: isJson ? JSON.parse(text, keepDigits) : text };
  } catch {
    throw lost(options.method);
  }
}

/** An audit entry's amounts are JSON integers, which can be too long for a float. */
function keepDigits(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? context.source : value;
}

function lost(method) {
  const title = "The venue did not answer";
  if (method === "GET") return new Refusal({ title, detail: "trying again" });
  const detail = "this may or may not have happened: look before you send it again";
  return new Refusal({ title, detail, code: "OutcomeUnknown" });
}
