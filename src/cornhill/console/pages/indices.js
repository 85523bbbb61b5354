// Indices, and the history of the one under `#/indices/NAME`, or else of the first.

import { call } from "../lib/api.js";
import { exact } from "../lib/format.js";
import { chart } from "../parts/chart.js";
import { badge, link, number, price, prose, word } from "../parts/columns.js";
import { panel } from "../parts/panel.js";
import { list } from "../parts/views.js";

const CHARTED_VALUES = 1000;
const DEFINITION = [{ name: "constituents", hint: '[{"symbol": "BTC-USD", "venue": "KRKN"}]' }];

const source = ({ symbol, venue }) => (venue ? `${symbol} at ${venue}` : symbol);

const definitions = list({
  title: "Indices",
  route: "GET /v1/admin/indices",
  key: ["name"],
  pauseMs: 1000,
  columns: [
    link("indices")("name", "Index"),
    badge((index) => (index.value ? "live" : "silent"), "State"),
    price("value"),
    word("method"),
    prose((index) => index.constituents.map(source), "Constituents"),
    number("current_divisor", "Divisor"),
  ],
  actions: [
    {
      label: "Add an index",
      route: "POST /v1/admin/indices",
      fields: ["name", "method", ...DEFINITION],
      more: true,
    },
  ],
  rowActions: [
    {
      label: "Post a value",
      title: ({ name }) => `The value of ${name}`,
      route: "POST /v1/admin/indices/{name}/value",
      when: (index) => index.method === "manual",
      fields: ["value"],
      asks: ({ name, value }) =>
        `Set ${name} to ${exact(value)}? Marks move at once, and accounts may be liquidated.`,
    },
    {
      label: "Edit",
      title: ({ name }) => `The index ${name}`,
      route: "PUT /v1/admin/indices",
      fields: DEFINITION,
      more: true,
      asks: ({ name }) => `Change how ${name} is computed? Its contracts are marked by it.`,
    },
    {
      label: "Remove",
      route: "DELETE /v1/admin/indices/{name}",
      asks: ({ name }) => `Remove the index ${name}?`,
    },
  ],
  empty: "No indices.",
});

function history(signal, chosen) {
  const drawing = chart(signal, "The index's latest values", plotValues);
  const box = panel("Latest values", null, drawing.node);
  box.follow(signal, 3000, async () => {
    const name = chosen ?? (await call("GET /v1/indices", { limit: 1 })).items[0]?.name;
    const query = { name, newest_first: true, limit: CHARTED_VALUES };
    const values = name ? (await call("GET /v1/indices/{name}/values", query)).items : [];
    await drawing.show({ name, values: values.reverse() });
  });
  return box.node;
}

function plotValues({ name, values }, colours) {
  const line = {
    x: values.map((each) => each.time),
    y: values.map((each) => each.value),
    mode: values.length > 50 ? "lines" : "lines+markers",
    line: { color: colours.accent, shape: "hv", width: 1.5 },
    hovertemplate: "%{y:,.2f}<br>%{x}<extra></extra>",
  };
  const layout = { xaxis: { type: "date" }, yaxis: { title: { text: name } } };
  return { traces: values.length ? [line] : [], layout };
}

export const indices = {
  path: "indices",
  title: "Indices",
  needs: "feeds:read",
  views: [definitions, history],
};
