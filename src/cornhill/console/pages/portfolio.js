// What the account holds, and the limits that apply to it.

import { subtract } from "../lib/decimal.js";
import { id, money, number, share, text, word } from "../parts/columns.js";
import { list, summary } from "../parts/views.js";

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
  views: [identity, list(BALANCES), limits],
};
