// Who changed what, and the events and audit entries that a receiver kept refusing.

import { h } from "../lib/dom.js";
import { either, id, prose, text, time, word } from "../parts/columns.js";
import { tell } from "../parts/dialog.js";
import { table } from "../parts/table.js";
import { list } from "../parts/views.js";

const SUMMARISED_FIELDS = 3;

const changes = list({
  title: "Audit",
  route: "GET /v1/admin/audit",
  filters: ["actor", "kind", "key"],
  columns: [
    id("id"),
    time("time"),
    prose("actor"),
    text("kind"),
    prose("key"),
    prose(gist, "Change"),
  ],
  rowActions: [{ label: "Before and after", run: compare }],
  empty: "No changes.",
});

function compare(entry) {
  const marked = (field) => h(field.before === field.after ? "span" : "mark", field.id);
  const name = { ...text("id", "Field"), draw: (_, field) => marked(field) };
  const fields = table([name, prose("before"), prose("after")], (field) => field.id, "No fields.");
  fields.show(fieldsOf(entry));
  tell(`${entry.kind} ${entry.key}, by ${entry.actor}`, fields.node);
}

function gist(entry) {
  if (!entry.before || !entry.after) return entry.after ? "Created" : "Removed";
  const changed = fieldsOf(entry).filter(({ before, after }) => before !== after);
  const shown = changed.slice(0, SUMMARISED_FIELDS);
  const parts = shown.map(({ id, before, after }) => `${id}: ${brief(before)} → ${brief(after)}`);
  return shown.length < changed.length ? [...parts, "and more"] : parts;
}

function fieldsOf({ before, after }) {
  const asText = (value) =>
    value == null || typeof value === "string" ? value : JSON.stringify(value);
  return Object.keys({ ...before, ...after }).map((id) => ({
    id,
    before: asText(before?.[id]),
    after: asText(after?.[id]),
  }));
}

const brief = (value) => (value?.length > 40 ? `${value.slice(0, 40)}…` : (value ?? "none"));

const replay = {
  route: "POST /v1/admin/dead-letters/replay",
  asks: ({ receiver, id = "every dead letter" }) => `Send ${id} to the ${receiver} receiver again?`,
  says: ({ replaying }) => `To be sent again: ${replaying}.`,
};

const letters = list({
  title: "Dead letters",
  route: "GET /v1/admin/dead-letters",
  key: ["receiver", "id"],
  filters: ["receiver"],
  columns: [
    time("time"),
    word("receiver"),
    id("id"),
    prose("reason"),
    either("replaying", "pending", "failed"),
  ],
  actions: [{ ...replay, label: "Replay all", fields: ["receiver"] }],
  rowActions: [
    {
      label: "Read",
      run: ({ id, item }) => tell(`Dead letter ${id}`, h("pre", JSON.stringify(item, null, 2))),
    },
    { ...replay, label: "Replay" },
  ],
  empty: "No receiver has refused anything.",
});

export const audit = { path: "audit", title: "Audit", needs: "audit:read", views: [changes] };

export const deadLetters = {
  path: "dead-letters",
  title: "Dead letters",
  needs: "events:read",
  views: [letters],
};
