// Sends the ticket's orders, and says in words what became of each.

import { call } from "../lib/api.js";
import { sign } from "../lib/decimal.js";
import { h } from "../lib/dom.js";
import { quantity, words } from "../lib/format.js";
import { refusal } from "../lib/http.js";
import { announceChange } from "../lib/pacing.js";
import { explain } from "../parts/notices.js";

/** An order whose answer was lost keeps its id when it is sent again, so it cannot be doubled. */
export function sender(market) {
  let unanswered = null;
  return async (order) => {
    const asText = JSON.stringify(order);
    const id = unanswered?.asText === asText ? unanswered.id : crypto.randomUUID();
    try {
      const result = await call("POST /v1/orders", { ...order, client_order_id: id });
      unanswered = null;
      return h("p.placed", fate(result.order, market));
    } catch (error) {
      if (refusal(error).code === "OutcomeUnknown") unanswered = { asText, id };
      return explain(error);
    } finally {
      announceChange();
    }
  };
}

function fate({ id, status, reason, filled }, market) {
  const why = reason ? ` (${words(reason).toLowerCase()})` : "";
  const isPartly = status !== "filled" && sign(filled) > 0;
  const part = isPartly ? `, with ${quantity(filled, market)} filled` : "";
  return `Order ${id} is ${status}${why}${part}.`;
}
