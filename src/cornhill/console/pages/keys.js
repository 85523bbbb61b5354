// The account's API keys.

import { h } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { id, prose, text } from "../parts/columns.js";
import { list } from "../parts/views.js";

export const KEY_COLUMNS = [
  text("id", "Key"),
  id("account"),
  text("roles"),
  prose((key) => key.scopes ?? "All that its roles allow", "Actions"),
];

export const revoke = (route) => ({
  label: "Revoke",
  route,
  asks: (key) => `Revoke ${key.id}? Its tokens, its sockets and every key that it made end too.`,
});

const ownKeys = list({
  title: "API keys",
  route: "GET /v1/keys",
  columns: KEY_COLUMNS,
  actions: [
    {
      label: "New key",
      route: "POST /v1/keys",
      // Someone who both trades and operates should have to ask for a key that operates.
      given: () => ({ roles: session.roles.includes("trader") ? ["trader"] : session.roles }),
      fields: [
        { name: "roles", options: () => session.roles },
        { name: "scopes", label: "Only these actions", options: () => session.actions },
      ],
      tells: (key) => [
        h("p", "Copy the secret now. It is not shown again."),
        h("pre", `ID      ${key.id}\nSecret  ${key.secret}`),
      ],
    },
  ],
  rowActions: [revoke("DELETE /v1/keys/{id}")],
  empty: "No keys yet.",
});

export const keys = { path: "keys", title: "API keys", needs: "keys:read", views: [ownKeys] };
