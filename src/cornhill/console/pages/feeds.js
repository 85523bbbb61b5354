// Outside feeds: their health, and under `#/feeds/NAME` one feed's quotes.

import { badge, either, kind, link, number, price, prose, text, time } from "../parts/columns.js";
import { list } from "../parts/views.js";
import { consolidated } from "./markets.js";

const DEFINITION = ["venue", "adapter", "leg_a", "leg_b", "symbols", "enabled"];

const milliseconds = kind("number", (seconds) => `${(seconds * 1000).toFixed(1)} ms`);

const clear = {
  label: "Clear quotes",
  title: ({ venue }) => `Clear the quotes of ${venue}`,
  route: "POST /v1/admin/quotes/clear",
  fields: [{ name: "symbol", hint: "Every symbol" }, "side"],
  asks: ({ venue, symbol = "every symbol" }) =>
    `Withdraw what ${venue} quotes for ${symbol}, until its next quote? Pegs and indices follow.`,
};

const health = list({
  title: "Feeds",
  route: "GET /v1/admin/feeds",
  key: ["name"],
  pauseMs: 1000,
  columns: [
    link("feeds")("name", "Feed"),
    text("venue"),
    text("adapter"),
    badge(({ health }) => (health.in_gap ? "in_gap" : health.state), "State"),
    prose("health.reason"),
    number("health.messages"),
    number("health.gaps"),
    number("health.garbled"),
    number("health.cross_alerts", "Crosses"),
    number("health.reconnections", "Reconnects"),
    milliseconds("health.latency_seconds", "Latency"),
  ],
  actions: [
    {
      label: "Add a feed",
      route: "POST /v1/admin/feeds",
      fields: ["name", ...DEFINITION],
      more: true,
    },
  ],
  rowActions: [
    clear,
    {
      label: "Edit",
      title: ({ name }) => `The feed ${name}`,
      route: "PUT /v1/admin/feeds",
      fields: DEFINITION,
      more: true,
      asks: ({ name }) => `Change ${name}? Its quotes go, and it connects anew.`,
    },
    {
      label: "Remove",
      route: "DELETE /v1/admin/feeds/{name}",
      asks: ({ name }) => `Remove the feed ${name}, and its quotes?`,
    },
  ],
  empty: "No feeds.",
});

const quotesOf = (name) =>
  list({
    title: `Quotes of ${name}`,
    route: "GET /v1/admin/feeds/{name}/quotes",
    query: () => ({ name }),
    key: ["symbol", "venue"],
    pauseMs: 1000,
    columns: [
      text("symbol"),
      text("venue"),
      number("bid_size"),
      price("bid"),
      price("ask"),
      number("ask_size"),
      either("crossed", "crossed", "live"),
      time("received_time", "Received"),
    ],
    rowActions: [clear],
    empty: "It has no quotes.",
  });

export const feeds = {
  path: "feeds",
  title: "Feeds",
  needs: "feeds:read",
  views: [health, (signal, name) => name && quotesOf(name)(signal), consolidated],
};
