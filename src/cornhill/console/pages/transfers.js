// Deposits and withdrawals, and any account's balances.

import { call } from "../lib/api.js";
import { abs, divide, sign } from "../lib/decimal.js";
import { exact } from "../lib/format.js";
import { mayCall } from "../lib/session.js";
import { withNewId } from "../parts/actions.js";
import { link, prose, signed, text, time } from "../parts/columns.js";
import { list } from "../parts/views.js";
import { BALANCES } from "./portfolio.js";

const FEES = "fees";
const DEFINITION = "GET /v1/admin/definition";

/** By asset. They never change, so each is read once. */
const decimals = new Map();

const transfer = {
  label: "Deposit or withdraw",
  route: "POST /v1/admin/transfers",
  given: ({ account }) => withNewId({ account: account === FEES ? null : account }),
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
  query: (account = FEES) => ({ account }),
  filters: [{ name: "account", hint: "An ID, fees or insurance" }],
  actions: [transfer],
  empty: "This account holds nothing.",
});

const past = list({
  title: "Transfers",
  route: "GET /v1/admin/audit",
  query: () => ({ kind: "transfer" }),
  rows: withAmounts,
  columns: [
    time("time"),
    signed("amount"),
    text("after.asset"),
    link("transfers")("after.account"),
    prose("actor", "By"),
    prose("key", "Reference"),
  ],
  empty: "No money has been moved.",
});

/** The audit counts in an asset's smallest unit. */
async function withAmounts({ items }) {
  if (items.some(({ after }) => !decimals.has(after.asset)) && mayCall(DEFINITION)) {
    for (const asset of (await call(DEFINITION)).assets) decimals.set(asset.name, asset.decimals);
  }
  const amountOf = ({ asset, amount }) =>
    decimals.has(asset) ? divide(String(amount), `1${"0".repeat(decimals.get(asset))}`) : null;
  return items.map((entry) => ({ ...entry, amount: amountOf(entry.after) }));
}

export const transfers = {
  path: "transfers",
  title: "Transfers",
  needs: "transfers:read",
  views: [balances, past],
};
