// The margin lists that a trader and an operator both have. Each page adds its own route.

import { sign } from "../lib/decimal.js";
import {
  badge,
  either,
  gain,
  id,
  market,
  money,
  number,
  price,
  quantity,
  share,
  side,
  signed,
  text,
  time,
  word,
} from "../parts/columns.js";

const MARKET = market("symbol", "Market");

/** The same list of every account's, for an operator. */
export const ofEveryone = (spec, route, filters = ["account", "symbol"]) => ({
  ...spec,
  route,
  filters,
  columns: [id("account"), ...spec.columns],
});

export const POSITIONS = {
  title: "Positions",
  key: ["account", "symbol"],
  columns: [
    MARKET,
    signed("quantity"),
    price("entry_price", "Entry"),
    price("mark_price", "Mark"),
    price("liquidation_price", "Liquidation"),
    gain("unrealized"),
    gain("realized"),
    money("notional"),
    money("initial_margin", "Margin"),
  ],
  empty: "No positions.",
};

export const WALLETS = {
  title: "Margin",
  key: ["account", "currency", "symbol"],
  columns: [
    text((wallet) => wallet.symbol ?? wallet.currency, "Wallet"),
    word("model"),
    badge(standing, "State"),
    money("equity"),
    money("required", "Initial"),
    money("maintenance_margin", "Maintenance"),
    share("maintenance_margin", "equity", "Of equity"),
    money("withdrawable"),
  ],
  empty: "No contract is listed.",
};

function standing({ call, liquidation, required }) {
  if (liquidation) return "liquidating";
  if (call) return "called";
  return sign(required) ? "healthy" : "flat";
}

export const CALLS = {
  title: "Margin calls",
  columns: [
    id("id", "Call"),
    text((call) => call.symbol ?? call.currency, "Wallet"),
    badge((call) => (call.state === "open" ? "called" : call.state), "State"),
    money("equity"),
    money("initial_margin", "Initial"),
    money("maintenance_margin", "Maintenance"),
    time("deadline"),
  ],
  empty: "No margin calls.",
};

export const LIQUIDATIONS = {
  title: "Liquidations",
  columns: [
    time("started_at", "Started"),
    MARKET,
    badge("state"),
    side("side"),
    quantity("quantity"),
    quantity("filled"),
    price("mark_price", "Mark"),
    money("shortfall"),
    number("attempts"),
  ],
  empty: "No liquidations.",
};

export const DELEVERAGINGS = {
  title: "Closed off the book",
  key: ["time", "account", "symbol", "quantity", "liquidation"],
  columns: [
    time("time"),
    MARKET,
    side("side"),
    quantity("quantity"),
    price("price"),
    text((each) => (each.liquidation ? "Liquidated" : "Deleveraged"), "As"),
  ],
  empty: "Nothing has been deleveraged.",
};

export const OBLIGATIONS = {
  title: "Deliveries",
  columns: [
    MARKET,
    either("delivered", "delivered", "pending"),
    signed("amount", "Receives"),
    text("asset"),
    money("payment", "Pays"),
    text("currency"),
  ],
  empty: "Nothing to deliver.",
};
