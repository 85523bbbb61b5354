// Customers, their traders, connections, and everyone's API keys.

import { words } from "../lib/format.js";
import { either, prose, text } from "../parts/columns.js";
import { beside } from "../parts/panel.js";
import { list } from "../parts/views.js";
import { KEY_COLUMNS, revoke } from "./keys.js";

const enabled = either("enabled", "enabled", "disabled");

/** The three kinds of participant are listed, saved and removed alike. */
function records(kind, fields, columns) {
  const path = `/v1/admin/${kind}s`;
  const isStopped = (record) => record.suspended || record.enabled === false;
  const save = {
    route: `PUT ${path}`,
    asks: (record) => isStopped(record) && `Refuse every new order of the ${kind} ${record.id}?`,
  };
  return list({
    title: `${words(kind)}s`,
    route: `GET ${path}`,
    columns: [prose("id"), ...columns],
    actions: [{ ...save, label: `Add a ${kind}`, fields: ["id", ...fields] }],
    rowActions: [
      { ...save, label: "Edit", title: ({ id }) => `The ${kind} ${id}`, fields },
      {
        label: "Remove",
        route: `DELETE ${path}/{id}`,
        asks: ({ id }) => `Remove the record of the ${kind} ${id}, with any restriction in it?`,
      },
    ],
    empty: `No ${kind} has a record.`,
  });
}

const customers = records("customer", ["enabled"], [enabled]);
const traders = records("trader", ["customer", "enabled"], [prose("customer"), enabled]);
const connections = records(
  "connection",
  ["books", "capacities", "entitlements", "suspended"],
  [
    either("suspended", "suspended", "enabled"),
    text("books"),
    text("capacities"),
    prose("entitlements"),
  ],
);

const everyKey = list({
  title: "API keys",
  route: "GET /v1/admin/keys",
  filters: ["trader"],
  columns: KEY_COLUMNS,
  rowActions: [revoke("DELETE /v1/admin/keys/{id}")],
});

export const participants = {
  path: "participants",
  title: "Participants",
  needs: "participants:read",
  views: [beside(customers, traders), connections, everyKey],
};
