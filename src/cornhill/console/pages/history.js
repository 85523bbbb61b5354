// The account's orders and fills, and everything else that has moved its money.

import { words } from "../lib/format.js";
import {
  badge,
  gain,
  id,
  market,
  money,
  price,
  quantity,
  rate,
  side,
  signed,
  text,
  time,
  word,
} from "../parts/columns.js";
import { tabs } from "../parts/tabs.js";
import { list } from "../parts/views.js";
import { CALLS, DELEVERAGINGS, LIQUIDATIONS, OBLIGATIONS } from "./margin-lists.js";

const isWorking = (order) => ["open", "waiting"].includes(order.status);

const ORDER_ACTIONS = [
  {
    label: "Amend",
    title: (order) => `Amend order ${order.id}`,
    route: "PATCH /v1/orders/{id}",
    given: ({ id, price, quantity }) => ({ id, price, quantity }),
    fields: [
      "price",
      { name: "quantity", label: "Quantity, fills included" },
      { name: "expire_at", label: "New expiry (UTC)" },
    ],
    when: isWorking,
    says: ({ order }) => `Order ${order.id} is amended.`,
  },
  {
    label: "Cancel",
    route: "DELETE /v1/orders/{id}",
    when: isWorking,
    says: ({ order }) => `Order ${order.id} is cancelled.`,
  },
];

const ORDER_COLUMNS = [
  time("created_at", "Placed"),
  market("symbol", "Market"),
  side("side"),
  text(shape, "Type"),
  price((order) => order.pegged_price ?? order.price, "Price"),
  quantity("quantity"),
  quantity("filled"),
  badge("status"),
];

export const OPEN_ORDERS = {
  route: "GET /v1/orders",
  columns: ORDER_COLUMNS,
  rowActions: ORDER_ACTIONS,
  actions: [
    {
      label: "Cancel all",
      route: "DELETE /v1/orders",
      asks: () => "Cancel every open order of this account, in every market?",
      says: () => "Every order is cancelled.",
    },
  ],
  empty: "No open orders.",
};

export const FILLS = {
  route: "GET /v1/fills",
  key: ["trade_id", "order_id"],
  columns: [
    time("time"),
    market("symbol", "Market"),
    side("side"),
    price("price"),
    quantity("quantity"),
    money("fee"),
    word("liquidity"),
    id("order_id", "Order"),
  ],
  empty: "No fills yet.",
};

const orders = list({
  route: "GET /v1/orders",
  query: () => ({ status: "all" }),
  filters: ["symbol", { name: "status", isRequired: true }],
  columns: [id("id"), ...ORDER_COLUMNS, word("reason"), money("fees")],
  rowActions: ORDER_ACTIONS,
  empty: "No orders.",
});

const ledger = list({
  route: "GET /v1/ledger",
  filters: ["asset"],
  columns: [time("time"), word("kind"), text("asset"), signed("amount"), id("reference")],
  empty: "No money has moved yet.",
});

const funding = list({
  route: "GET /v1/margin/funding",
  key: ["time", "symbol"],
  filters: ["symbol"],
  columns: [
    time("time"),
    market("symbol", "Market"),
    rate("rate"),
    price("mark_price", "Mark"),
    gain("amount"),
    text("currency"),
  ],
  empty: "No funding has been paid.",
});

const settlements = list({
  route: "GET /v1/margin/settlements",
  key: ["time", "symbol", "outcome"],
  filters: ["symbol"],
  columns: [
    time("time"),
    market("symbol", "Market"),
    word("outcome"),
    quantity("quantity"),
    price("price"),
    gain("amount"),
    text("currency"),
  ],
  empty: "Nothing has settled.",
});

export const history = {
  path: "history",
  title: "History",
  needs: "orders:read",
  views: [
    tabs({
      Orders: orders,
      Fills: list({ ...FILLS, filters: ["symbol"] }),
      Ledger: ledger,
      Funding: funding,
      Settlements: settlements,
      Calls: list({ ...CALLS, route: "GET /v1/margin/calls" }),
      Liquidations: list({ ...LIQUIDATIONS, route: "GET /v1/margin/liquidations" }),
      Deleveraging: list({ ...DELEVERAGINGS, route: "GET /v1/margin/deleveragings" }),
      Deliveries: list({ ...OBLIGATIONS, route: "GET /v1/margin/obligations" }),
    }),
  ],
};

/** As in "Limit, GTC, post-only". */
function shape(order) {
  return [
    words(order.type),
    words(order.time_in_force),
    order.trigger_price && `stop at ${order.trigger_price}`,
    order.peg,
    order.display_quantity && `showing ${order.display_quantity}`,
    order.hidden && "hidden",
    order.post_only && "post-only",
    order.reduce_only && "reduce-only",
    order.cross_type && `${order.cross_type} cross`,
    order.liquidation && "liquidation",
  ].filter(Boolean);
}
