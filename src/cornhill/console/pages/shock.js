// What if the index moved: who would be liquidated, and who would pay. Nothing changes.

import { call } from "../lib/api.js";
import { divide, multiply } from "../lib/decimal.js";
import { h } from "../lib/dom.js";
import { percent, plus } from "../lib/format.js";
import { isContract, markets } from "../lib/markets.js";
import { actionColumn } from "../parts/actions.js";
import { chart } from "../parts/chart.js";
import { id, money, move, number, text } from "../parts/columns.js";
import { tell } from "../parts/dialog.js";
import { form } from "../parts/form.js";
import { panel, withMarkets } from "../parts/panel.js";
import { table } from "../parts/table.js";

const STEPS = 10;
const REACHES = ["0.1", "0.2", "0.5", "0.9"];
/** Each reading revalues every position for every move. */
const PAUSE_MS = 10_000;

const moveText = (ratio) => plus(percent(ratio, 0));

const COLUMNS = [
  move("move"),
  number("liquidated", "Wallets liquidated"),
  money("deficit"),
  money("fund_loss", "Fund pays"),
  money("deleveraged", "Taken from winners"),
  actionColumn([{ label: "Who", when: (shock) => shock.liquidated > 0, run: showBreaches }]),
];

function whatIf(signal) {
  const contracts = [...markets.values()].filter(isContract);
  if (!contracts.length) return panel("What if", null, h("p.empty", "No contract is listed.")).node;
  const distinct = (name) => [...new Set(contracts.map((each) => each[name]))];
  const choice = form([
    { name: "index", kind: "choice", options: distinct("index"), hint: "All" },
    { name: "currency", kind: "choice", options: distinct("quote"), fallback: contracts[0].quote },
    {
      name: "reach",
      kind: "choice",
      options: REACHES,
      fallback: "0.2",
      spell: (reach) => `±${percent(reach, 0)}`,
    },
  ]);
  const drawing = chart(signal, "Losses and liquidations after each move", plotShocks);
  const rows = table(COLUMNS, (shock) => shock.move, "No positions.");
  const tools = h(".filters", { onchange: () => refresh() }, choice.node);
  const box = panel("What if the index moved", tools, drawing.node, rows.node);
  const refresh = box.follow(signal, PAUSE_MS, async () => {
    const { index, currency, reach } = choice.read();
    const { items } = await call("POST /v1/admin/what-if", { index, moves: moves(reach) });
    const shocks = items.filter((shock) => shock.currency === currency);
    rows.show(shocks);
    await drawing.show(shocks);
  });
  return box.node;
}

function moves(reach) {
  const step = divide(reach, String(STEPS));
  return Array.from({ length: 2 * STEPS + 1 }, (_, index) => multiply(step, String(index - STEPS)));
}

function showBreaches(shock) {
  const columns = [
    id("account"),
    text("symbol", "Isolated"),
    money("equity"),
    money("maintenance_margin", "Maintenance"),
  ];
  const rows = table(columns, (each) => `${each.account} ${each.symbol}`);
  rows.show(shock.accounts);
  tell(`Furthest short after a move of ${moveText(shock.move)}`, rows.node);
}

function plotShocks(shocks, colours) {
  const series = (field, name, color, more) => ({
    name,
    x: shocks.map((shock) => moveText(shock.move)),
    y: shocks.map((shock) => shock[field]),
    marker: { color, line: { width: 0 } },
    ...more,
  });
  const traces = [
    series("fund_loss", "Fund pays", colours.wary, { type: "bar" }),
    series("deleveraged", "Taken from winners", colours.down, { type: "bar" }),
    series("liquidated", "Wallets liquidated", colours.accent, {
      mode: "lines+markers",
      yaxis: "y2",
    }),
  ];
  const fromZero = { rangemode: "nonnegative", automargin: true };
  const most = Math.max(...shocks.map((shock) => shock.liquidated));
  const layout = {
    barmode: "stack",
    hovermode: "x unified",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { type: "category" },
    yaxis: { ...fromZero, title: { text: shocks[0]?.currency } },
    yaxis2: {
      ...fromZero,
      overlaying: "y",
      showgrid: false,
      zeroline: false,
      tickmode: "linear",
      dtick: Math.ceil((most + 1) / 6),
      title: { text: "Wallets" },
    },
  };
  return { traces: shocks.length ? traces : [], layout };
}

export const shock = {
  path: "shock",
  title: "What if",
  needs: "margin:read",
  views: [withMarkets(whatIf)],
};
