// Who is signed in, and what the policies allow them. This only decides what pages offer:
// the venue checks every request for itself.

import { call } from "./api.js";
import { describe } from "./routes.js";

const TIMEOUT_MS = 4000;

export const session = { venue: "", subject: null, roles: [], actions: [], providers: [] };

/** Answers whether the user or their rights have changed. */
export async function loadSession() {
  const identity = () => JSON.stringify([session.subject, session.actions]);
  const before = identity();
  Object.assign(session, await call("GET /v1/session", {}, TIMEOUT_MS));
  return identity() !== before;
}

export const may = (action) => session.actions.includes(action);

/** No policy can bar a route that names no action. */
export function mayCall(route) {
  const { action } = describe(route);
  return !action || may(action);
}
