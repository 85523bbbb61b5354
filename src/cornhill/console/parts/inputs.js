// A control for each kind of field. `read` gives what the API takes, or undefined if it is empty.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";

export const inputs = {
  text: (field) => typed(h("input"), field),
  lines: (field) => typed(h("textarea", { rows: 12 }), field),
  decimal: (field) => typed(numeric("-?\\d+(\\.\\d+)?", "A number such as 1250.5", field), field),
  integer: (field) => typed(numeric("-?\\d{1,15}", "A whole number", field), field, Number),
  time,
  json,
  flag,
  choice,
  choices,
  buttons,
  maybe: (field) => choice({ ...field, options: [true, false] }),
};

function typed(node, field, parse = String, write = String) {
  const { name, isRequired: required, fallback, hint } = field;
  const placeholder = hint ?? (fallback == null ? "" : write(fallback));
  Object.assign(node, { name, required, placeholder, autocomplete: "off", spellcheck: false });
  return {
    node,
    read: () => (node.value.trim() === "" ? undefined : parse(node.value.trim())),
    write: (value) => (node.value = value == null ? "" : write(value)),
  };
}

/** Not `type=number`, which would make a float of it. A phone's number pad has no minus. */
function numeric(pattern, title, { isSigned }) {
  return h("input.number", { pattern, title, inputMode: isSigned ? "text" : "decimal" });
}

function time(field) {
  const node = h("input", { type: "datetime-local", step: "any" });
  const inUtc = (text) => new Date(`${text}Z`).toISOString();
  return typed(node, field, inUtc, (value) => new Date(value).toISOString().slice(0, 19));
}

/** For lists and nested records. */
function json(field) {
  const node = h("textarea", { rows: 2 });
  const parse = (text) => {
    try {
      return JSON.parse(text);
    } catch {
      return undefined;
    }
  };
  node.oninput = () => {
    const isValid = node.value.trim() === "" || parse(node.value) !== undefined;
    node.setCustomValidity(isValid ? "" : 'Write this as JSON, such as ["a", "b"].');
  };
  return typed(node, { hint: "JSON", ...field }, parse, JSON.stringify);
}

function flag({ name, fallback }) {
  const node = h("input", { type: "checkbox", name });
  return { node, read: () => node.checked, write: (value) => (node.checked = value ?? fallback) };
}

function choice({ name, options, isRequired, fallback, hint = "", spell = spelled }) {
  const values = fallback == null ? [undefined, ...options] : options;
  const items = values.map((value) => new Option(value === undefined ? hint : spell(value), value));
  const node = h("select", { name, required: isRequired }, items);
  const write = (value) => (node.selectedIndex = Math.max(values.indexOf(value ?? fallback), 0));
  return { node, read: () => values[node.selectedIndex], write };
}

/** Any of the options. None at all means the field's default. */
function choices(field) {
  const options = [...new Set([...(field.fallback ?? []), ...field.options])]; // in the usual order
  const { node, boxes } = boxGroup("checkbox", { ...field, options });
  const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const write = (values) => {
    for (const box of boxes) box.checked = (values ?? field.fallback ?? []).includes(box.value);
  };
  return { node, read: () => (chosen().length ? chosen() : undefined), write };
}

/** One of a few options, all in view. */
function buttons(field) {
  const { node, boxes } = boxGroup("radio", field);
  const write = (value) => boxes.forEach((box) => (box.checked = box.value === value));
  return { node, read: () => boxes.find((box) => box.checked)?.value, write };
}

function boxGroup(type, { name, options, spell = spelled }) {
  const boxes = options.map((value) => h("input", { type, name, value }));
  const labels = boxes.map((box) => h("label", box, h("span", spell(box.value))));
  return { boxes, node: h(`.${type}-group`, labels) };
}

/** A symbol or a policy's action is written as it is. */
const spelled = (value) => (/^[a-z_]+$/.test(value) ? words(String(value)) : value);
