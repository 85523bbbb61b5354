// The public API, called as the signed-in user. A route is named as in "PUT /v1/admin/limits".

import { accessToken, accountLabel, forgetSession } from "./credentials.js";
import { Refusal, refusal, send } from "./http.js";
import { describe } from "./routes.js";

/** Each of `values` goes where the route takes it: in the path, the query or the body. */
export async function call(route, values = {}, timeoutMs = undefined) {
  const { method, path, fields } = describe(route);
  const missing = fields.find(({ name, place }) => place === "path" && values[name] == null);
  if (missing) {
    const detail = `give the ${missing.name}`;
    throw new Refusal({ title: "This needs more", detail, status: 400 });
  }
  const given = (place) =>
    Object.fromEntries(
      fields
        .filter((field) => field.place === place && values[field.name] != null)
        .map((field) => [field.name, values[field.name]]),
    );
  const query = String(new URLSearchParams(given("query")));
  const url = path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values[name]));
  const body = fields.some((field) => field.place === "body") ? given("body") : undefined;
  return request(method, query ? `${url}?${query}` : url, { body, timeoutMs });
}

/** Every item of a list that the venue's definition bounds, such as its markets. */
export async function all(route, values = {}) {
  const items = [];
  let after;
  do {
    const page = await call(route, { ...values, after });
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

async function request(method, url, options) {
  const token = await accessToken();
  const headers = { "Content-Type": "application/json", "X-Cornhill-Account": accountLabel() };
  if (token) headers.Authorization = `Bearer ${token}`;
  try {
    return await send(method, url, { ...options, headers });
  } catch (error) {
    if (!token || refusal(error).status !== 401) throw error;
    // It may have lapsed on the way, with a newer one to be had. Nothing was done.
    if ((await accessToken()) !== token) return request(method, url, options);
    forgetSession(error.detail);
    throw error;
  }
}
