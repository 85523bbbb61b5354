// The venue's phase and clock, and each market's phase and listing.

import { words } from "../lib/format.js";
import { badge, market, number, phase, price, text, time, word } from "../parts/columns.js";
import { beside } from "../parts/panel.js";
import { list, summary } from "../parts/views.js";
import { MARKET_SEARCH } from "./markets.js";

const EFFECTS = {
  open: "Any auction runs at once, and its trades are final.",
  pre_open: "Day limit orders are collected, and nothing trades until it opens.",
  halted: "New orders are refused until it is opened again.",
  postponed: "New orders are refused until it is opened.",
  closed: "Day orders expire, and new orders are refused.",
};
const PHASE = { name: "phase", kind: "buttons", options: Object.keys(EFFECTS) };
const CLEAR = { name: "clear", label: "Also cancel every order" };
const LISTING = [
  "symbol",
  "kind",
  "base",
  "quote",
  "tick",
  "step",
  "maker_fee_bps",
  "taker_fee_bps",
];

function phaseQuestion({ symbol = "the whole venue", phase, clear }) {
  const cancels = clear ? " Every order is cancelled." : "";
  return `Set ${symbol} to ${words(phase).toLowerCase()}? ${EFFECTS[phase]}${cancels}`;
}

const venuePhase = summary({
  title: "Venue",
  route: "GET /v1/admin/phase",
  columns: [badge("phase")],
  actions: [
    {
      label: "Set venue phase",
      route: "POST /v1/admin/phase",
      fields: [PHASE, CLEAR],
      asks: phaseQuestion,
      says: ({ phase }) => `The venue is now ${words(phase).toLowerCase()}.`,
    },
  ],
});

const clock = summary({
  title: "Clock",
  route: "GET /v1/admin/status",
  columns: [time("time", "Exchange time, UTC")],
  actions: [
    {
      label: "Move the clock",
      route: "POST /v1/admin/clock",
      given: (status) => ({ to: status.time }),
      fields: ["to"],
      asks: ({ to }) =>
        `Move to ${to}? Whatever is due on the way happens, and time never goes back.`,
    },
    {
      label: "Go to next open",
      route: "POST /v1/admin/clock/next-open",
      asks: () => "Move the clock to the next scheduled open? Time never goes back.",
    },
  ],
});

const listings = list({
  ...MARKET_SEARCH,
  columns: [
    market("symbol", "Market"),
    phase,
    word("kind"),
    price("reference_price", "Reference"),
    price("indicative_price", "Auction price"),
    number("tick"),
    number("step"),
    text((each) => `${each.maker_fee_bps} / ${each.taker_fee_bps}`, "Fees, bps"),
  ],
  actions: [
    { label: "Add an asset", route: "POST /v1/admin/assets", fields: ["name", "decimals"] },
    { label: "List a market", route: "POST /v1/admin/markets", fields: LISTING, more: true },
    {
      label: "List options",
      route: "POST /v1/admin/chains",
      fields: [
        ...["index", "quote", "tick", "step", "volatility", "style"],
        { name: "expiries", hint: '["2027-03-26T08:00:00Z"]' },
        { name: "strikes", hint: '["50000", "60000"]' },
      ],
      more: true,
      says: ({ items }) => `Options listed: ${items.length}.`,
    },
  ],
  rowActions: [
    {
      label: "Set phase",
      title: ({ symbol }) => `The phase of ${symbol}`,
      route: "POST /v1/admin/markets/{symbol}/phase",
      fields: [PHASE, CLEAR, { name: "primary", label: "The halt is its listing venue's" }],
      asks: phaseQuestion,
      says: ({ symbol, phase }) => `${symbol} is now ${words(phase).toLowerCase()}.`,
    },
    {
      label: "Set close",
      title: ({ symbol }) => `The previous close of ${symbol}`,
      route: "POST /v1/admin/markets/{symbol}/previous-close",
      fields: ["price"],
      asks: (each) =>
        `Centre the price band of ${each.symbol} on ${each.price}, until its next trade?`,
    },
    {
      label: "Edit",
      title: ({ symbol }) => `The listing of ${symbol}`,
      route: "PUT /v1/admin/markets",
      fields: ["maker_fee_bps", "taker_fee_bps", "band_bps", "max_quantity"],
      more: true,
      asks: ({ symbol }) => `Change the terms of ${symbol} while it trades?`,
    },
  ],
});

export const phases = {
  path: "phases",
  title: "Phases and clock",
  needs: "venue:read",
  views: [beside(venuePhase, clock), listings],
};
