// What an order would cost and whether the gate would take it, asked before it is sent.

import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refusal } from "../lib/http.js";
import { isContract } from "../lib/markets.js";
import { painter } from "../lib/pacing.js";
import { money } from "../parts/columns.js";
import { explain } from "../parts/notices.js";
import { figures } from "../parts/table.js";

/** A check takes a token from the trader's order rate, so typing must not cause many. */
const CHECK_PAUSE_MS = 400;
const MARGIN = [money("margin.required", "Margin needed in all"), money("margin.equity")];

/** `draft` gives the order as it stands, or null while that is incomplete. */
export function estimate(signal, market, draft) {
  const cost = [money("cost", `Value, ${market.quote}`), money("fee", "Fee as taker")];
  const sums = figures(isContract(market) ? [...cost, ...MARGIN] : cost);
  const verdict = h(".verdict");
  const checkSoon = painter(signal, check, CHECK_PAUSE_MS);

  async function check() {
    const order = draft();
    if (!order) return;
    const answer = await call("POST /v1/orders/check", order).catch(refusal);
    if (JSON.stringify(order) !== JSON.stringify(draft())) return;
    sums.show(answer);
    fill(verdict, answer.status && explain(answer));
  }

  /** The figures of an earlier draft go at once, so they are never taken for this one's. */
  function update() {
    sums.show({});
    fill(verdict);
    checkSoon();
  }

  return { sums: h(".estimate", sums.node), verdict, update };
}
