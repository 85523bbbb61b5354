// The order ticket. B and S choose the side and go to the quantity; Enter sends.

import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { isContract } from "../lib/markets.js";
import { session } from "../lib/session.js";
import { fieldsOf, form, submitting } from "../parts/form.js";
import { panel } from "../parts/panel.js";
import { estimate } from "./estimate.js";
import { sender } from "./sender.js";
import { RARE, SHAPES } from "./shapes.js";

const PLACE = "POST /v1/orders";
const SIDE_KEYS = { b: "buy", s: "sell" };

export function ticket(signal, market) {
  const choice = sideAndShape(market);
  const send = sender(market);
  const [termsPlace, button, outcome] = [h("div"), h("button"), h(".outcome", { role: "status" })];
  const ahead = estimate(signal, market, () => (node.matches(":valid") ? order() : null));
  const node = submitting(
    submit,
    choice.node,
    termsPlace,
    ahead.sums,
    button,
    ahead.verdict,
    outcome,
  );
  const order = () => toOrder(market, choice.read(), terms.read());
  let terms = null;

  function layOut() {
    const { side, shape } = choice.read();
    terms = termsForm(market, shape, terms);
    fill(termsPlace, terms.node);
    fill(button, `${words(side)} ${market.symbol}`).className = `send ${side}`;
    edit();
  }

  function edit() {
    fill(outcome);
    ahead.update();
  }

  async function submit() {
    fill(outcome, await send(order())).scrollIntoView({ block: "nearest" });
  }

  function takePrice(price) {
    terms.write({ price });
    edit();
  }

  onSideKey(signal, (side) => {
    choice.write({ side });
    layOut();
    node.elements.quantity.select();
  });
  choice.node.addEventListener("change", layOut);
  termsPlace.addEventListener("input", edit);
  layOut();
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

function sideAndShape({ order_types }) {
  const shapes = Object.keys(SHAPES).filter((name) => order_types.includes(SHAPES[name].needs));
  const fields = [
    { name: "side", kind: "buttons", options: ["buy", "sell"] },
    { name: "shape", kind: "buttons", options: shapes },
  ];
  return form(fields, { side: "buy", shape: shapes[0] });
}

/** What was typed in the `old` form carries over, and is not folded away if it was in view. */
function termsForm(market, shape, old) {
  const wanted = [...SHAPES[shape].fields, ...(isContract(market) ? ["reduce_only"] : [])];
  const fields = fieldsOf(PLACE, wanted);
  fields.find(({ name }) => name === "quantity").hint = `Step ${market.step}`;
  const time_in_force = market.phase === "pre_open" ? "day" : "gtc"; // all that pre-open takes
  const values = { price: market.reference_price, time_in_force, ...old?.read() };
  const terms = form(fields, values, fieldsOf(PLACE, RARE));
  terms.node.querySelector("details").open = old?.node.querySelector("details").open;
  return terms;
}

function toOrder({ symbol }, { side, shape }, { short_sale, ...terms }) {
  const marked = side === "sell" && short_sale ? short_sale : side;
  return { symbol, side: marked, ...terms, ...SHAPES[shape].terms };
}

function onSideKey(signal, choose) {
  function hear(event) {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const isTyping = target.matches("input:not([type=radio], .number), select, dialog *");
    if (!(key in SIDE_KEYS) || isTyping || ctrlKey || metaKey || altKey) return;
    event.preventDefault();
    choose(SIDE_KEYS[key]);
  }
  document.addEventListener("keydown", hear, { signal });
}
