// The listed markets as last read, by symbol. Their ticks and steps say how to write amounts.

import { all } from "./api.js";
import { may } from "./session.js";

const KINDS = ["spot", "perpetual", "future", "option"];

/** By kind, so that a long chain of options buries nothing, and with what has settled last. */
export const markets = new Map();

export async function loadMarkets() {
  const listed = may("markets:read") ? await all("GET /v1/markets") : [];
  markets.clear();
  listed.sort((a, b) => rank(a) - rank(b));
  for (const market of listed) markets.set(market.symbol, market);
}

const rank = ({ kind, contract }) =>
  contract?.stage === "settled" ? KINDS.length : KINDS.indexOf(kind);

export const isContract = (market) => market.kind !== "spot";
