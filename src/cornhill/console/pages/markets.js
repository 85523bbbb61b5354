// Every market at a glance, and other venues' best prices.

import { call } from "../lib/api.js";
import {
  badge,
  market,
  money,
  number,
  price,
  quantity,
  text,
  time,
  word,
} from "../parts/columns.js";
import { list } from "../parts/views.js";
import { dayChange } from "../trade/headline.js";

const withTicker = async (listing) => ({
  ...listing,
  ...(await call("GET /v1/markets/{symbol}/ticker", listing)),
});

const tickers = list({
  title: "Markets",
  route: "GET /v1/markets",
  rows: ({ items }) => Promise.all(items.map(withTicker)),
  pauseMs: 5000,
  key: ["symbol"],
  columns: [
    market("symbol", "Market"),
    price("last"),
    dayChange,
    price("bid"),
    price("ask"),
    quantity("volume", "24 h volume"),
    money("value", "24 h value"),
    word("kind"),
    badge("phase"),
  ],
  empty: "No market is listed.",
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
