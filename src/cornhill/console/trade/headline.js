// The strip above a market: the choice of market, its phase and its past 24 hours.

import { call } from "../lib/api.js";
import { address, h } from "../lib/dom.js";
import { change, clock, words } from "../lib/format.js";
import { markets } from "../lib/markets.js";
import { kind, move, phase, price, quantity, rate } from "../parts/columns.js";
import { panel } from "../parts/panel.js";
import { figures } from "../parts/table.js";

export const dayChange = move((day) => day.open && change(day.open, day.last), "24 h change");

export function headline(signal, market) {
  const shown = figures([
    price("last"),
    dayChange,
    price("mark_price", "Mark"),
    price("index_price", "Index"),
    rate("funding_rate", "Funding"),
    kind("", clock)("next_funding_at", "Next funding"),
    quantity("open_interest"),
    price("settlement_price", "Settled at"),
    price("high", "24 h high"),
    price("low", "24 h low"),
    quantity("volume", "24 h volume"),
    phase,
    price("indicative_price", "Auction price"),
  ]);
  const box = panel("", null, marketChoice(market), shown.node);
  box.follow(signal, 1000, async () => {
    shown.show(await call("GET /v1/markets/{symbol}/ticker", market));
  });
  box.node.classList.add("headline");
  return box.node;
}

function marketChoice({ symbol: chosen }) {
  const option = ({ symbol }) => new Option(symbol, symbol, false, symbol === chosen);
  const groups = [...Map.groupBy(markets.values(), (market) => market.kind)];
  return h(
    "select",
    {
      ariaLabel: "Market",
      onchange: (event) => location.assign(address("trade", event.target.value)),
    },
    groups.map(([kind, listed]) => h("optgroup", { label: words(kind) }, listed.map(option))),
  );
}
