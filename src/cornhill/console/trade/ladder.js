// The book, as a fixed set of rows whose text changes. Clicking a level takes its price.

import { sign, subtract } from "../lib/decimal.js";
import { fill, h } from "../lib/dom.js";
import { price, quantity } from "../lib/format.js";
import { panel } from "../parts/panel.js";

const DEPTH = 10;

export function ladder(feed, market, onPick) {
  const newRows = () => Array.from({ length: DEPTH }, () => newRow(market, onPick));
  const [bidRows, askRows] = [newRows(), newRows()];
  const [last, spread] = [h("strong"), h("span.quiet")];
  const box = panel(
    "Book",
    null,
    h(".level.heading", h("span", "Price"), h("span", "Size"), h("span", "Total")),
    h(".asks", askRows.map((row) => row.node).reverse()),
    h(".touch", last, spread),
    h(
      ".bids",
      bidRows.map((row) => row.node),
    ),
  );

  feed.watch(() => {
    const [bids, asks] = [feed.bids.top(DEPTH), feed.asks.top(DEPTH)];
    const deepest = Math.max(bids.at(-1)?.total ?? 0, asks.at(-1)?.total ?? 0);
    bidRows.forEach((row, index) => row.show(bids[index], deepest));
    askRows.forEach((row, index) => row.show(asks[index], deepest));
    const [trade] = feed.trades;
    fill(last, trade ? price(trade.price, market) : "–").className = tone(trade);
    fill(spread, bids[0] && asks[0] && spreadText(subtract(asks[0].price, bids[0].price), market));
    box.markStale(feed.isFresh ? "" : "Stale");
  });
  box.node.classList.add("ladder");
  return box.node;
}

function newRow(market, onPick) {
  const cells = [h("span.price"), h("span"), h("span.quiet")];
  let shown;
  const node = h(".level", { onclick: () => shown && onPick(shown.price) }, cells);

  function show(level, deepest) {
    shown = level;
    cells[0].textContent = level ? price(level.price, market) : "";
    cells[1].textContent = level ? quantity(level.quantity, market) : "";
    cells[2].textContent = level ? quantity(level.total, market) : "";
    node.style.setProperty("--depth", `${level ? (100 * level.total) / deepest : 0}%`);
  }

  return { node, show };
}

/** A book in pre-open may be crossed. */
const spreadText = (gap, market) => (sign(gap) < 0 ? "Crossed" : `Spread ${price(gap, market)}`);

export const tone = (trade) => (trade ? (trade.side === "buy" ? "up" : "down") : "");
