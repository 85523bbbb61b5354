// Credit limits, what each scope uses of them, and the reservations that make that up.

import { exact } from "../lib/format.js";
import { withNewId } from "../parts/actions.js";
import { either, id, market, money, number, prose, share, text, word } from "../parts/columns.js";
import { list } from "../parts/views.js";

const KEY = ["scope", "id", "currency"];
const NAME = [word("scope"), prose("id"), text("currency")];
const SIZES = ["notional", "order_notional", "open_orders", "rate", "burst"];
const USAGE = share("usage.used", "notional", "Usage");

const named = ({ scope, id, currency }) =>
  id ? `the ${currency} limit of the ${scope} ${id}` : `the default ${currency} limit`;

const save = {
  route: "PUT /v1/admin/limits",
  more: true,
  asks: (limit) => `Set ${named(limit)} to ${exact(limit.notional)}? It applies to the next order.`,
  says: (limit) => `Saved ${named(limit)}.`,
};

const definitions = list({
  title: "Limits",
  route: "GET /v1/admin/limits",
  key: KEY,
  filters: KEY,
  columns: [
    ...NAME,
    either("enabled", "enabled", "disabled"),
    money("notional", "Limit"),
    money("available"),
    USAGE,
    number("open_orders", "Most orders"),
  ],
  actions: [{ ...save, label: "Add a limit", fields: [...KEY, ...SIZES] }],
  rowActions: [
    { ...save, label: "Edit", title: (limit) => `Change ${named(limit)}`, fields: SIZES },
    {
      label: "Disable",
      route: "POST /v1/admin/limits/disable",
      when: (limit) => limit.enabled,
      asks: (limit) => `Disable ${named(limit)}? A trader left with no limit cannot trade.`,
    },
    {
      label: "Enable",
      route: "POST /v1/admin/limits/enable",
      when: (limit) => !limit.enabled,
      asks: (limit) => `Enable ${named(limit)}? It applies to the next order.`,
    },
    {
      label: "Remove",
      route: "DELETE /v1/admin/limits",
      asks: (limit) => `Remove ${named(limit)}?`,
    },
  ],
  empty: "No limits.",
});

const exposure = list({
  title: "Usage",
  route: "GET /v1/admin/exposure",
  key: KEY,
  filters: KEY,
  columns: [
    ...NAME,
    number("usage.open_orders", "Orders"),
    money("usage.reserved"),
    money("usage.spent"),
    money("usage.debt"),
    money("available"),
    USAGE,
  ],
  rowActions: [
    {
      label: "Correct",
      title: ({ scope, id }) => `Correct what the ${scope} ${id} has spent`,
      route: "POST /v1/admin/corrections",
      given: (row) => withNewId({ ...row, scope_id: row.id }),
      fields: ["kind", { name: "amount", isSigned: true }],
      asks: (each) =>
        `Add ${exact(each.amount)} ${each.currency} to what ${each.scope_id} has spent?`,
    },
  ],
  empty: "No credit is in use.",
});

const reserved = list({
  title: "Credit reserved by working orders",
  route: "GET /v1/admin/reservations",
  key: ["order_id"],
  columns: [
    id("order_id", "Order"),
    market("symbol", "Market"),
    prose("trader"),
    prose("customer"),
    prose("connection"),
    id("account"),
    money("amount"),
    text("currency"),
  ],
  filters: ["scope", "id"],
  empty: "Nothing is reserved.",
});

export const limits = {
  path: "limits",
  title: "Limits",
  needs: "limits:read",
  views: [definitions, exposure],
};

export const reservations = {
  path: "reservations",
  title: "Reservations",
  needs: "limits:read",
  views: [reserved],
};
