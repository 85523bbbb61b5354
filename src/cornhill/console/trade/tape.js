// The market's latest trades, coloured by the taker's side.

import { h } from "../lib/dom.js";
import { clock, price } from "../lib/format.js";
import { kind, quantity } from "../parts/columns.js";
import { panel } from "../parts/panel.js";
import { table } from "../parts/table.js";
import { tone } from "./ladder.js";

export function tape(feed, market) {
  const tinted = kind("", (value, trade) => h(`span.${tone(trade)}`, price(value, market)));
  const columns = [
    tinted("price"),
    quantity("quantity", "Size"),
    kind("number.quiet", clock)("time"),
  ];
  const rows = table(columns, (trade) => trade.trade_id, "No trades yet.");
  const box = panel("Trades", null, rows.node);
  feed.watch(() => {
    rows.show(feed.trades);
    box.markStale(feed.isFresh ? "" : "Stale");
  });
  box.node.classList.add("tape");
  return box.node;
}
