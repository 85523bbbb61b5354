// What the account holds, its margin, and the limits that apply to it.

import { abs, sign, subtract } from "../lib/decimal.js";
import { exact, words } from "../lib/format.js";
import { withNewId } from "../parts/actions.js";
import { id, money, number, share, text, word } from "../parts/columns.js";
import { beside } from "../parts/panel.js";
import { list, summary } from "../parts/views.js";
import { POSITIONS, WALLETS } from "./margin-lists.js";

export const BALANCES = {
  title: "Balances",
  route: "GET /v1/account",
  rows: ({ balances }) => Object.entries(balances).map(([asset, each]) => ({ asset, ...each })),
  key: ["asset"],
  columns: [
    text("asset"),
    number("total"),
    number("held"),
    number((balance) => subtract(balance.total, balance.held), "Free"),
    number("credit", "On credit"),
  ],
  empty: "Nothing has been deposited.",
};

export const OWN_POSITIONS = {
  ...POSITIONS,
  route: "GET /v1/positions",
  pauseMs: 1000,
  rowActions: [
    {
      label: "Move margin",
      title: ({ symbol, isolated_cash }) => `${symbol} has ${exact(isolated_cash)} of its own`,
      route: "POST /v1/margin/transfers",
      when: (position) => position.isolated_cash !== null,
      given: withNewId,
      fields: [{ name: "amount", isSigned: true, hint: "Negative to take it back" }],
      asks: ({ symbol, amount }) =>
        sign(amount) < 0
          ? `Take ${exact(abs(amount))} from ${symbol}? That brings its liquidation closer.`
          : `Add ${exact(amount)} to the margin of ${symbol}?`,
      says: ({ symbol, isolated_cash }) => `${symbol} now has ${exact(isolated_cash)} of its own.`,
    },
    {
      label: "Close",
      route: "POST /v1/orders",
      given: ({ symbol, quantity }) => ({
        symbol,
        side: sign(quantity) > 0 ? "sell" : "buy",
        quantity: abs(quantity),
        type: "market",
        reduce_only: true,
      }),
      asks: (order) => `${words(order.side)} ${order.quantity} ${order.symbol} at the market?`,
      says: ({ order }) => `Closed ${order.filled} of ${order.quantity} ${order.symbol}.`,
    },
  ],
};

export const OWN_WALLETS = {
  ...WALLETS,
  route: "GET /v1/account",
  rows: (account) => account.margin,
  rowActions: [
    {
      label: "Acknowledge the call",
      route: "POST /v1/margin/calls/{id}/acknowledge",
      when: (wallet) => wallet.call?.state === "open",
      given: (wallet) => wallet.call,
    },
  ],
};

const terms = summary({
  title: "Margin terms",
  route: "GET /v1/margin/terms",
  columns: [
    word("model"),
    text(
      ({ leverage }) => Object.entries(leverage).map(([symbol, times]) => `${symbol} ${times}×`),
      "Leverage",
    ),
  ],
  actions: [
    {
      label: "Change",
      route: "PATCH /v1/margin/terms",
      given: () => ({}),
      fields: [
        { name: "model", options: ["cross", "isolated"], hint: "As it is" },
        { name: "leverage", hint: '{"BTC-PERP": "5"}' },
      ],
    },
  ],
});

const identity = summary({
  title: "Account",
  route: "GET /v1/account",
  columns: [text("trader"), text("label"), text("id", "Account ID, for deposits")],
});

const limits = list({
  title: "Limits",
  route: "GET /v1/account",
  rows: (account) => account.limits,
  key: ["scope", "id", "currency"],
  columns: [
    word("scope"),
    id("id"),
    text("currency"),
    money("notional", "Limit"),
    money("usage.used"),
    money("available"),
    share("usage.used", "notional", "Usage"),
    money("order_notional", "Largest order"),
  ],
  empty: "No limit applies, so no order will be accepted.",
});

export const portfolio = {
  path: "portfolio",
  title: "Portfolio",
  needs: "account:read",
  views: [beside(identity, terms), list(BALANCES), list(OWN_POSITIONS), list(OWN_WALLETS), limits],
};
