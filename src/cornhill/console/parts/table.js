// The one table, and its one-row form. Only a cell whose value changed is drawn again, so a
// refresh disturbs no focus, selection or click.

import { fill, h } from "../lib/dom.js";

/** `key` tells rows apart. Returns the node, and `show`, which takes the rows. */
export function table(columns, key, emptyText) {
  const head = h(
    "tr",
    columns.map(({ className, label }) => h(`th.${className}`, label)),
  );
  const body = h("tbody");
  const empty = h("p.empty", "Loading…");
  const node = h(".scroller", { tabIndex: 0 }, h("table", h("thead", head), body), empty);
  let lines = new Map();

  function show(rows) {
    const old = lines;
    lines = new Map(rows.map((row) => [key(row), old.get(key(row)) ?? newLine(columns)]));
    for (const [name, line] of old) if (!lines.has(name)) line.node.remove();
    rows.forEach((row, index) => {
      const line = lines.get(key(row));
      for (const cell of line.cells) cell.show(row);
      if (body.children[index] !== line.node) body.insertBefore(line.node, body.children[index]);
    });
    fill(empty, !rows.length && emptyText);
  }

  return { node, show };
}

/** One record's columns, as labelled figures. */
export function figures(columns) {
  const cells = columns.map((column) => newCell("dd", column));
  const pairs = cells.map((cell, index) => h("div", h("dt", columns[index].label), cell.node));
  return { node: h("dl.figures", pairs), show: (row) => cells.forEach((cell) => cell.show(row)) };
}

function newLine(columns) {
  const cells = columns.map((column) => newCell("td", column));
  return {
    cells,
    node: h(
      "tr",
      cells.map((cell) => cell.node),
    ),
  };
}

function newCell(tag, column) {
  const node = h(`${tag}.${column.className}`, "\u00a0");
  node.dataset.label = column.label;
  let shown, latest;

  function show(row) {
    latest = row;
    const value = column.value(row) ?? "";
    const asText = JSON.stringify(value);
    if (asText === shown) return;
    shown = asText;
    // A control must act on the row as it is when it is used, not as it was when drawn.
    fill(node, value.length === 0 ? h("span.none", "–") : column.draw(value, row, () => latest));
  }

  return { node, show };
}
