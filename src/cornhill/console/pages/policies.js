// Policy sets, a box to try a request against them, what they decided, and what they look up.

import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refusal } from "../lib/http.js";
import { badge, either, id, number, prose, text, time, word } from "../parts/columns.js";
import { tell } from "../parts/dialog.js";
import { fieldsOf, form, submitting } from "../parts/form.js";
import { explain } from "../parts/notices.js";
import { beside, panel } from "../parts/panel.js";
import { figures } from "../parts/table.js";
import { list } from "../parts/views.js";

const SETS = "/v1/admin/policy-sets";
const TEXT = { name: "text", label: "Cedar", kind: "lines" };
const VERDICT = [
  either("allowed", "allowed", "denied", "Decision"),
  prose("reasons", "Because of"),
];
const LOCK_OUT = "It applies to the next request, and can lock you out.";

const isOwn = (set) => set.id !== "built-in";
const save = { route: `PUT ${SETS}/{id}`, asks: (set) => `Save ${set.id}? ${LOCK_OUT}` };
const switchTo = (label, mode) => ({
  label,
  route: `POST ${SETS}/{id}/${label.toLowerCase()}`,
  when: (set) => set.mode !== mode,
  asks: (set) => `${label} ${set.id}? ${LOCK_OUT}`,
});

const sets = list({
  title: "Policy sets",
  route: `GET ${SETS}`,
  columns: [
    text("id", "Set"),
    badge((set) => (set.mode === "enforce" ? "enforced" : set.mode), "Mode"),
  ],
  actions: [
    {
      ...save,
      label: "Add a set",
      given: () => ({ mode: "shadow" }),
      fields: ["id", "mode", TEXT],
    },
  ],
  rowActions: [
    { label: "Read", run: (set) => tell(set.id, h("pre", set.text)) },
    { ...save, label: "Edit", title: (set) => `The set ${set.id}`, fields: [TEXT], when: isOwn },
    switchTo("Enforce", "enforce"),
    switchTo("Shadow", "shadow"),
    switchTo("Disable", "disabled"),
    {
      label: "Remove",
      route: `DELETE ${SETS}/{id}`,
      when: isOwn,
      asks: (set) => `Remove ${set.id}? ${LOCK_OUT}`,
    },
  ],
});

function testBox() {
  const route = `POST ${SETS}/test`;
  const entry = form(
    fieldsOf(route, ["subject", "action", "symbol", "label", "roles"]),
    { action: "orders:write" },
    fieldsOf(route, [
      { name: "set", label: "As if enforcing the set" },
      "is_key",
      { ...TEXT, label: "As if enforcing this draft" },
    ]),
  );
  const outcome = h("div", { role: "status" });

  async function test() {
    try {
      const verdict = figures(VERDICT);
      verdict.show(await call(route, entry.read()));
      fill(outcome, verdict.node);
    } catch (error) {
      fill(outcome, explain(refusal(error)));
    }
  }

  const footer = h("footer", h("button.primary", "Test"));
  return panel("Test a request", null, submitting(test, entry.node, footer, outcome)).node;
}

const decisions = list({
  title: "Denials and shadow verdicts",
  route: "GET /v1/admin/policy-decisions",
  columns: [
    time("time"),
    prose("principal"),
    text("action"),
    id("resource"),
    word("mode"),
    ...VERDICT,
    number("count"),
  ],
  empty: "Nothing has been denied.",
});

const relations = list({
  title: "Relations",
  route: "GET /v1/admin/relations",
  key: ["subject", "relation", "object"],
  columns: [prose("subject"), text("relation"), prose("object")],
  actions: [
    {
      label: "Add a relation",
      route: "PUT /v1/admin/relations",
      fields: [
        { name: "subject", hint: "User:ana" },
        { name: "relation", hint: "member" },
        { name: "object", hint: "Group:treasury" },
      ],
      asks: (each) => `Make ${each.subject} ${each.relation} of ${each.object}? ${LOCK_OUT}`,
    },
  ],
  rowActions: [
    { label: "Remove", route: "DELETE /v1/admin/relations", asks: () => `Remove it? ${LOCK_OUT}` },
  ],
});

const attributes = list({
  title: "Attributes",
  route: "GET /v1/admin/attributes",
  key: ["entity", "name"],
  columns: [prose("entity"), text("name"), prose((each) => JSON.stringify(each.value), "Value")],
  actions: [
    {
      label: "Set an attribute",
      route: "PUT /v1/admin/attributes",
      fields: [{ name: "entity", hint: "Market:BTC-USD" }, "name", "value"],
      asks: (each) => `Set ${each.name} of ${each.entity}? ${LOCK_OUT}`,
    },
  ],
  rowActions: [
    { label: "Remove", route: "DELETE /v1/admin/attributes", asks: () => `Remove it? ${LOCK_OUT}` },
  ],
});

export const policies = {
  path: "policies",
  title: "Policies",
  needs: "policies:read",
  views: [beside(sets, testBox), beside(relations, attributes), decisions],
};
