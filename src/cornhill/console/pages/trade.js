// One market: its charts, book and trades, the ticket, and the account's own lists.

import { h } from "../lib/dom.js";
import { markets } from "../lib/markets.js";
import { may } from "../lib/session.js";
import { withMarkets } from "../parts/panel.js";
import { tabs } from "../parts/tabs.js";
import { list } from "../parts/views.js";
import { candleChart, depthChart } from "../trade/charts.js";
import { Feed } from "../trade/feed.js";
import { headline } from "../trade/headline.js";
import { ladder } from "../trade/ladder.js";
import { tape } from "../trade/tape.js";
import { noTicket, ticket } from "../trade/ticket.js";
import { BALANCES, OWN_POSITIONS, OWN_WALLETS } from "./portfolio.js";
import { FILLS, OPEN_ORDERS } from "./history.js";

const LAST_MARKET = "cornhill.market";

const blotter = tabs({
  "Open orders": list(OPEN_ORDERS),
  Positions: list(OWN_POSITIONS),
  Fills: list(FILLS),
  Balances: list(BALANCES),
  Margin: list(OWN_WALLETS),
});

export const trade = {
  path: "trade",
  title: "Trade",
  needs: "markets:read",
  views: [withMarkets(desk)],
};

function desk(signal, symbol) {
  const market = symbol ? markets.get(symbol) : usualMarket();
  if (!market) return h("p.empty", `There is no market ${symbol ?? "yet"}.`);
  sessionStorage.setItem(LAST_MARKET, market.symbol);
  const feed = new Feed(signal, market.symbol);
  const order = may("orders:write") ? ticket(signal, market) : noTicket();
  const charts = tabs({ Price: candleChart(market.symbol), Depth: depthChart(feed) });
  return h(
    ".desk",
    headline(signal, market),
    h(".charts", charts(signal)),
    ladder(feed, market, order.takePrice),
    order.node,
    may("orders:read") && h(".blotter", blotter(signal)),
    tape(feed, market),
  );
}

function usualMarket() {
  return markets.get(sessionStorage.getItem(LAST_MARKET)) ?? markets.values().next().value;
}
