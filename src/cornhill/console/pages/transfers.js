// Deposits and withdrawals, and any account's balances.

import { abs, sign } from "../lib/decimal.js";
import { exact } from "../lib/format.js";
import { link, prose, text, time } from "../parts/columns.js";
import { list } from "../parts/views.js";
import { BALANCES } from "./portfolio.js";

const transfer = {
  label: "Deposit or withdraw",
  route: "POST /v1/admin/transfers",
  // The id is made when the dialog opens, so sending it again cannot move the money twice.
  given: ({ account }) => ({ account, id: crypto.randomUUID() }),
  fields: [
    { name: "account", label: "Account ID" },
    "asset",
    { name: "amount", isSigned: true, hint: "Negative to withdraw" },
    { name: "id", label: "Reference" },
  ],
  asks({ account, asset, amount }) {
    const [verb, way] = sign(amount) < 0 ? ["Withdraw", "from"] : ["Deposit", "into"];
    return `${verb} ${exact(abs(amount))} ${asset} ${way} account ${account}?`;
  },
  says: ({ account, asset, balance }) => `Account ${account} has ${exact(balance.total)} ${asset}.`,
};

const balances = list({
  ...BALANCES,
  route: "GET /v1/admin/balances/{account}",
  query: (account = "fees") => ({ account }),
  filters: [{ name: "account", hint: "An ID, or fees" }],
  actions: [transfer],
  empty: "This account holds nothing.",
});

const past = list({
  title: "Transfers",
  route: "GET /v1/admin/audit",
  query: () => ({ kind: "transfer" }),
  columns: [
    time("time"),
    prose("actor", "By"),
    link("transfers")("after.account"),
    text("after.asset"),
    prose("key", "Reference"),
  ],
  empty: "No money has been moved.",
});

export const transfers = {
  path: "transfers",
  title: "Transfers",
  needs: "transfers:read",
  views: [balances, past],
};
