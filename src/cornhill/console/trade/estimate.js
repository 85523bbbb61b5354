// What an order would cost and whether the gate would take it, shown before it is sent.

import { call } from "../lib/api.js";
import { divide, isDecimal, multiply } from "../lib/decimal.js";
import { fill, h } from "../lib/dom.js";
import { refusal } from "../lib/http.js";
import { painter } from "../lib/pacing.js";
import { money } from "../parts/columns.js";
import { explain } from "../parts/notices.js";
import { figures } from "../parts/table.js";

/** A check takes a token from the trader's order rate, so typing must not cause many. */
const CHECK_PAUSE_MS = 400;

/** `draft` gives the order as it stands, or null while that is incomplete. */
export function estimate(signal, market, feed, draft) {
  const sums = figures([money("value", `Value, ${market.quote}`), money("fee", "Fee, at most")]);
  const verdict = h(".verdict");

  const update = painter(signal, check, CHECK_PAUSE_MS);

  async function check() {
    const order = draft();
    const problem = order && (await call("POST /v1/orders/check", order).then(() => null, refusal));
    if (JSON.stringify(order) !== JSON.stringify(draft())) return;
    sums.show({});
    fill(verdict, problem?.status && explain(problem));
  }

  return { node: h(".estimate", sums.node, verdict), update };
}
