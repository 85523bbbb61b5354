// The one form. Its fields are a route's own, picked and adjusted by the page.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { describe } from "../lib/routes.js";
import { inputs } from "./inputs.js";

/** Each of `wanted` is a field's name, or its `name` with whatever else should differ. */
export function fieldsOf(route, wanted) {
  const known = describe(route).fields;
  return wanted.map((each) => {
    const changes = typeof each === "string" ? { name: each } : each;
    const field = { ...known.find(({ name }) => name === changes.name), ...changes };
    const options = typeof field.options === "function" ? field.options() : field.options;
    return { ...field, options };
  });
}

/** Those in `rare` are folded away. `read` gives every value by name, and `write` sets some. */
export function form(fields, values = {}, rare = []) {
  const controls = new Map();

  function labelled(field) {
    const control = inputs[field.kind](field);
    control.write(values[field.name]);
    controls.set(field.name, control);
    const label = field.label ?? words(field.name) + (field.kind === "time" ? " (UTC)" : "");
    const isGroup = control.node.tagName === "DIV";
    if (isGroup) Object.assign(control.node, { role: "group", ariaLabel: label });
    return h(`${isGroup ? "div" : "label"}.field.is-${field.kind}`, h("span", label), control.node);
  }

  const node = h(
    ".form",
    h(".fields", fields.map(labelled)),
    rare.length > 0 && h("details", h("summary", "More"), h(".fields", rare.map(labelled))),
  );
  // A browser cannot point at a mistake that is folded away.
  node.addEventListener(
    "invalid",
    (e) => e.target.closest("details")?.setAttribute("open", ""),
    true,
  );

  return {
    node,
    read: () => Object.fromEntries([...controls].map(([name, each]) => [name, each.read()])),
    write: (some) => Object.entries(some).forEach(([name, v]) => controls.get(name)?.write(v)),
  };
}

/** A `<form>` that calls `submit` once its fields are valid, and not again until that is done. */
export function submitting(submit, ...content) {
  const node = h("form", content);
  node.onsubmit = async (event) => {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    await submit().finally(() => (node.ariaBusy = null));
  };
  return node;
}
