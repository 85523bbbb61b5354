// The shapes of order that the ticket offers: what each asks for, and the terms that it implies.
// `needs` is the order type that the market must take.

const optional = (name, label) => ({ name, label, isRequired: false, hint: "Optional" });
const required = (name, label) => ({ name, label, isRequired: true });
const PRICE = required("price");
const TRIGGER = required("trigger_price");
const TIME_IN_FORCE = { name: "time_in_force", options: ["gtc", "day", "gtd", "ioc", "fok"] };

export const SHAPES = {
  limit: { needs: "limit", fields: [PRICE, "quantity", TIME_IN_FORCE, "post_only"] },
  market: { needs: "market", fields: ["quantity"], terms: { type: "market" } },
  stop: { needs: "stop", fields: [TRIGGER, "quantity"], terms: { type: "market" } },
  stop_limit: { needs: "stop", fields: [TRIGGER, PRICE, "quantity", TIME_IN_FORCE] },
  iceberg: {
    needs: "limit",
    fields: [PRICE, "quantity", required("display_quantity", "Shown"), TIME_IN_FORCE, "post_only"],
  },
  hidden: {
    needs: "limit",
    fields: [PRICE, "quantity", TIME_IN_FORCE, "post_only"],
    terms: { hidden: true },
  },
  pegged: {
    needs: "pegged",
    fields: [
      { name: "peg", fallback: "primary" },
      { name: "peg_reference", label: "Follows", fallback: "book" },
      { ...optional("peg_offset", "Offset"), isSigned: true },
      required("price", "Limit"),
      "quantity",
      TIME_IN_FORCE,
    ],
    terms: { type: "pegged" },
  },
  cross: {
    needs: "limit",
    fields: [
      PRICE,
      "quantity",
      { ...required("cross_type"), kind: "choice", options: ["internal", "basis", "contingent"] },
      required("counterparty", "Counterparty's account"),
    ],
    terms: { bypass: true, time_in_force: "ioc" },
  },
};

/** Folded away, for every shape. */
export const RARE = [
  "expire_at",
  "self_trade",
  "price_protection",
  "capacity",
  "regulation_tag",
  { name: "short_sale", kind: "choice", options: ["sell_short", "sell_short_exempt"] },
  "bypass",
];
