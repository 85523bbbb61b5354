// The operator's margin pages: who holds what, who is in distress, and what expiry left to do.

import { moment } from "../lib/format.js";
import { withNewId } from "../parts/actions.js";
import { id, money, number, prose, text, time } from "../parts/columns.js";
import { list } from "../parts/views.js";
import {
  CALLS,
  DELEVERAGINGS,
  LIQUIDATIONS,
  OBLIGATIONS,
  POSITIONS,
  WALLETS,
  ofEveryone,
} from "./margin-lists.js";
import { GREEKS } from "./options.js";

const accounts = list({
  ...WALLETS,
  title: "Margin accounts",
  route: "GET /v1/admin/accounts",
  rows: ({ items }) =>
    items.flatMap(({ trader, terms, margin }) =>
      margin.map((each) => ({ ...each, trader, terms })),
    ),
  columns: [prose("trader"), id("account"), ...WALLETS.columns],
  rowActions: [
    {
      label: "Terms",
      title: ({ trader }) => `The margin terms of ${trader}`,
      route: "PATCH /v1/admin/accounts/{account}",
      given: ({ account, trader, terms }) => ({ account, trader, ...terms }),
      fields: ["model", "initial_margin_bps", "maintenance_margin_bps", "leverage"],
      asks: ({ trader }) => `Change the terms of ${trader}? If that is a breach, it is liquidated.`,
    },
  ],
});

const greeks = list({
  title: "Greeks",
  route: "GET /v1/admin/greeks",
  key: ["account", "index"],
  columns: [id("account"), ...GREEKS],
});

const funds = list({
  title: "Insurance fund",
  route: "GET /v1/admin/insurance",
  key: ["currency"],
  columns: [
    text("currency"),
    money("balance"),
    money("budget", "Left today"),
    money("debt", "Venue's debt"),
  ],
  empty: "No contract is listed.",
});

const waiting = list({
  title: "Expiries that wait for approval",
  route: "GET /v1/admin/settlements",
  key: ["index", "expiry"],
  columns: [text("index"), time("expiry"), number("observations"), prose("symbols")],
  actions: [
    {
      label: "Apply a split",
      route: "POST /v1/admin/splits",
      given: withNewId,
      fields: ["index", { name: "id", label: "Reference" }, "new", "old"],
      asks: (split) => `Split ${split.index} ${split.new} for ${split.old}, and cancel its orders?`,
    },
  ],
  rowActions: [
    {
      label: "Settle",
      route: "POST /v1/admin/settlements/{symbol}",
      given: ({ index, expiry, symbols }) => ({ index, expiry, symbol: symbols[0] }),
      fields: [{ name: "observations", label: "More values of the index", hint: '["100.25"]' }],
      asks: ({ index, expiry }) =>
        `Settle all on ${index} that expired ${moment(expiry)}, for good?`,
    },
  ],
});

const deliveries = list({
  ...ofEveryone(OBLIGATIONS, "GET /v1/admin/obligations", ["account"]),
  rowActions: [
    {
      label: "Deliver",
      route: "POST /v1/admin/obligations/{id}/deliver",
      when: (owed) => !owed.delivered,
      asks: (owed) => `Move the ${owed.asset} of account ${owed.account} against its payment?`,
    },
  ],
});

export const margin = {
  path: "margin",
  title: "Margin",
  needs: "margin:read",
  views: [accounts, list(ofEveryone(POSITIONS, "GET /v1/admin/positions")), greeks],
};

export const liquidations = {
  path: "liquidations",
  title: "Liquidations",
  needs: "margin:read",
  views: [
    funds,
    list({ ...ofEveryone(LIQUIDATIONS, "GET /v1/admin/liquidations"), pauseMs: 1000 }),
    list(ofEveryone(CALLS, "GET /v1/admin/calls")),
    list(ofEveryone(DELEVERAGINGS, "GET /v1/admin/deleveragings")),
  ],
};

export const expiry = {
  path: "expiry",
  title: "Expiry",
  needs: "margin:read",
  views: [waiting, deliveries],
};
