// The order ticket. B and S choose the side and go to the quantity; Enter sends.

import { call } from "../lib/api.js";
import { sign } from "../lib/decimal.js";
import { fill, h } from "../lib/dom.js";
import { quantity, words } from "../lib/format.js";
import { refusal } from "../lib/http.js";
import { isContract } from "../lib/markets.js";
import { announceChange } from "../lib/pacing.js";
import { session } from "../lib/session.js";
import { fieldsOf, form, submitting } from "../parts/form.js";
import { explain } from "../parts/notices.js";
import { panel } from "../parts/panel.js";
import { estimate } from "./estimate.js";
import { RARE, SHAPES } from "./shapes.js";

const PLACE = "POST /v1/orders";
const SIDE_KEYS = { b: "buy", s: "sell" };

export function ticket(signal, market) {
  const shapes = Object.keys(SHAPES).filter((name) =>
    market.order_types.includes(SHAPES[name].needs),
  );
  const choice = form(
    [
      { name: "side", kind: "buttons", options: ["buy", "sell"] },
      { name: "shape", kind: "buttons", options: shapes },
    ],
    { side: "buy", shape: shapes[0] },
  );
  const [termsPlace, outcome, send] = [h("div"), h(".outcome", { role: "status" }), h("button")];
  const ahead = estimate(signal, market, () => (isComplete() ? order() : null));
  const node = submitting(place, choice.node, termsPlace, ahead.sums, send, ahead.verdict, outcome);
  let terms;
  /** An order whose fate is unknown. Sent again unchanged, it keeps its id and cannot be doubled. */
  let unanswered = null;

  const isComplete = () => !node.querySelector(":invalid");
  const order = () => toOrder(market, choice.read(), terms.read());

  function layOut() {
    const { side, shape } = choice.read();
    const first = { price: market.reference_price, time_in_force: usualTimeInForce(market) };
    terms = termsForm(market, shape, { ...first, ...withoutEmpties(terms?.read()) });
    fill(termsPlace, terms.node);
    fill(send, `${words(side)} ${market.symbol}`).className = `send ${side}`;
  }

  function edit() {
    fill(outcome);
    ahead.update();
  }

  async function place() {
    const asText = JSON.stringify(order());
    const client_order_id = unanswered?.asText === asText ? unanswered.id : crypto.randomUUID();
    unanswered = null;
    try {
      const result = await call(PLACE, { ...order(), client_order_id });
      fill(outcome, h("p.placed", fate(result.order, market)));
    } catch (error) {
      if (refusal(error).code === "OutcomeUnknown") unanswered = { asText, id: client_order_id };
      fill(outcome, explain(error));
    }
    outcome.scrollIntoView({ block: "nearest" });
    announceChange();
  }

  function onKey({ key, target, ctrlKey, metaKey, altKey }) {
    const isTyping = target.matches("input:not([type=radio], .number), select, textarea, dialog *");
    if (!(key in SIDE_KEYS) || isTyping || ctrlKey || metaKey || altKey) return false;
    choice.write({ side: SIDE_KEYS[key] });
    layOut();
    edit();
    node.elements.quantity.select();
    return true;
  }

  function takePrice(price) {
    terms.write({ price });
    edit();
  }

  choice.node.addEventListener("change", layOut);
  node.addEventListener("input", edit);
  document.addEventListener("keydown", (event) => onKey(event) && event.preventDefault(), {
    signal,
  });
  layOut();
  edit();
  return { node: ticketPanel(node), takePrice };
}

/** In place of the ticket, for someone who may not trade. */
export function noTicket() {
  const why = session.subject
    ? h("p.empty", `${session.subject} may not trade here.`)
    : h("p.empty", h("a", { href: "#/sign-in" }, "Sign in"), " to trade.");
  return { node: ticketPanel(why), takePrice: () => {} };
}

function ticketPanel(content) {
  const { node } = panel("Order", null, content);
  node.classList.add("ticket");
  return node;
}

function termsForm(market, shape, values) {
  const wanted = [...SHAPES[shape].fields, ...(isContract(market) ? ["reduce_only"] : [])];
  const fields = fieldsOf(PLACE, wanted);
  fields.find(({ name }) => name === "quantity").hint = `Step ${market.step}`;
  return form(fields, values, fieldsOf(PLACE, RARE));
}

function toOrder({ symbol }, { side, shape }, { short_sale, ...terms }) {
  const marked = side === "sell" && short_sale ? short_sale : side;
  return { symbol, side: marked, ...terms, ...SHAPES[shape].terms };
}

function fate({ id, status, reason, filled }, market) {
  const why = reason ? ` (${words(reason).toLowerCase()})` : "";
  const part =
    status !== "filled" && sign(filled) ? `, with ${quantity(filled, market)} filled` : "";
  return `Order ${id} is ${status}${why}${part}.`;
}

/** Pre-open takes only day orders. */
const usualTimeInForce = (market) => (market.phase === "pre_open" ? "day" : "gtc");

const withoutEmpties = (values = {}) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
