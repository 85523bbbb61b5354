// The kinds of column. `money("usage.used")` shows that field of each row, under "Used".
// The source may also be a function of the row, which then needs a label.

import { compare, divide, sign } from "../lib/decimal.js";
import { address, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { markets } from "../lib/markets.js";

const TONES = {
  good: "allowed connected delivered enabled enforced filled healthy live met open up",
  bad: "crossed denied down escalated failed halted liquidating silent suspended",
  wary: `acknowledged called degraded expiring in_gap pending postponed pre_open shadow submitted
    waiting`,
};

const rounded = (shown, value) => h("span", { title: value }, shown);
const tinted = (shown, value) => h(`span.${["down", "", "up"][sign(value) + 1]}`, shown);

export const text = kind("", (value) => [value].flat().join(", "));
export const prose = kind("prose", (value) => [value].flat().join(", "));
export const word = kind("", format.words);
export const id = kind("id", String);
export const time = kind("id", (value) => rounded(format.moment(value), value));
export const number = kind("number", (value) => format.exact(value));
export const money = kind("number", (value) => rounded(format.money(value), value));
export const gain = kind("number", (value) =>
  tinted(rounded(format.plus(format.money(value)), value), value),
);
export const signed = kind("number", (value) => tinted(format.plus(format.exact(value)), value));
export const move = kind("number", (ratio) => tinted(format.plus(format.percent(ratio)), ratio));
export const rate = kind("number", (ratio) => format.percent(ratio, 4));
export const market = link("trade");
export const side = kind("", (name) =>
  h(name === "buy" ? "span.up" : "span.down", format.words(name)),
);

export const price = kind("number", (value, row) =>
  rounded(format.price(value, markets.get(row.symbol)), value),
);

export const quantity = kind("number", (value, row) =>
  format.quantity(value, markets.get(row.symbol)),
);

export const badge = kind("", (state) => {
  const tone = Object.keys(TONES).find((each) => TONES[each].split(/\s+/).includes(state)) ?? "";
  return h(`span.badge.${tone}`, format.words(state));
});

/** Of a listing or a ticker. A contract that has expired is not open, whatever its phase. */
export const phase = badge(
  (row) => (row.phase === "open" ? ((row.contract ?? row).stage ?? "open") : row.phase),
  "Phase",
);

/** A badge for a field that is true or false. */
export const either = (field, yes, no, label = "State") =>
  badge((row) => (row[field] ? yes : no), label);

/** The same column, left out at a phone's width. */
export const minor = (column) => ({ ...column, className: `${column.className}.minor` });

/** The kind whose value is the argument of the page at `path`. */
export function link(path) {
  return kind("", (value) => h("a", { href: address(path, value) }, value));
}

/** How much of the field `whole` the field `part` takes. */
export function share(part, whole, label) {
  const ratio = (row) => {
    const [taken, room] = [pick(row, part), pick(row, whole)];
    return taken && room && sign(room) > 0 ? divide(taken, room) : null;
  };
  return kind("number", meter)(ratio, label);
}

function meter(ratio) {
  const shown = format.percent(ratio, 1);
  const node = h(compare(ratio, "0.8") < 0 ? "span.meter" : "span.meter.high", shown);
  node.style.setProperty("--share", shown);
  return node;
}

/** `draw` is given the value, which is never null, and its row. */
export function kind(className, draw) {
  return (source, label = format.words(source.split(".").pop())) => {
    const value = typeof source === "function" ? source : (row) => pick(row, source);
    return { label, className, value, draw };
  };
}

const pick = (row, path) => path.split(".").reduce((value, name) => value?.[name], row);
