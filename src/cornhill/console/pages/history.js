// The account's orders, fills and ledger.

import { words } from "../lib/format.js";
import {
  badge,
  id,
  market,
  money,
  price,
  quantity,
  side,
  signed,
  text,
  time,
  word,
} from "../parts/columns.js";
import { tabs } from "../parts/tabs.js";
import { list } from "../parts/views.js";

const isWorking = (order) => ["open", "waiting"].includes(order.status);

const ORDER_ACTIONS = [
  {
    label: "Amend",
    title: (order) => `Amend order ${order.id}`,
    route: "PATCH /v1/orders/{id}",
    fields: ["price", { name: "quantity", label: "Quantity, fills included" }, "expire_at"],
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
  filters: ["symbol"],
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

export const history = {
  path: "history",
  title: "History",
  needs: "orders:read",
  views: [tabs({ Orders: orders, Fills: list(FILLS), Ledger: ledger })],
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
