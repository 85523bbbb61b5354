// The listed markets as last read, by symbol. Their ticks and steps say how to write amounts.

import { all } from "./api.js";
import { may } from "./session.js";

const KINDS = ["spot", "perpetual", "future", "option"];

/** By kind, so that a long chain of options buries nothing. */
export const markets = new Map();

export async function loadMarkets() {
  const listed = may("markets:read") ? await all("GET /v1/markets") : [];
  markets.clear();
  listed.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  for (const market of listed) markets.set(market.symbol, market);
}

export const isContract = (market) => market.kind !== "spot";
