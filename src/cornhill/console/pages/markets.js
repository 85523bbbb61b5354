// Every market at a glance, and other venues' best prices.

import { call } from "../lib/api.js";
import { loadMarkets, markets as listed } from "../lib/markets.js";
import {
  market,
  minor,
  money,
  number,
  phase,
  price,
  quantity,
  text,
  time,
  word,
} from "../parts/columns.js";
import { list } from "../parts/views.js";
import { dayChange } from "../trade/headline.js";

/** The part of a list's declaration that pages through the markets and searches them. */
export const MARKET_SEARCH = {
  title: "Markets",
  route: "GET /v1/markets",
  key: ["symbol"],
  filters: [{ name: "search", kind: "text" }],
  empty: "No market matches.",
  async read({ search = "", after = 0, limit }) {
    await loadMarkets();
    const matches = ({ symbol }) => symbol.toLowerCase().includes(search.toLowerCase());
    const found = [...listed.values()].filter(matches);
    const end = after + limit;
    return { items: found.slice(after, end), next: end < found.length ? end : null };
  },
};

const withTicker = async (listing) => ({
  ...listing,
  ...(await call("GET /v1/markets/{symbol}/ticker", listing)),
});

const tickers = list({
  ...MARKET_SEARCH,
  rows: ({ items }) => Promise.all(items.map(withTicker)),
  pauseMs: 5000,
  columns: [
    market("symbol", "Market"),
    price("last"),
    dayChange,
    ...[
      price("bid"),
      price("ask"),
      quantity("volume", "24 h volume"),
      money("value", "24 h value"),
      word("kind"),
    ].map(minor),
    phase,
  ],
});

export const consolidated = list({
  title: "Best prices at other venues",
  route: "GET /v1/quotes",
  key: ["symbol"],
  columns: [
    text("symbol"),
    text("bid_venues", "Bid at"),
    number("bid_size"),
    price("bid"),
    price("ask"),
    number("ask_size"),
    text("ask_venues", "Ask at"),
    time("time", "Changed"),
  ],
  empty: "No feed is quoting.",
});

export const markets = {
  path: "markets",
  title: "Markets",
  needs: "markets:read",
  views: [tickers, consolidated],
};
