// Panels that take turns in one place. Only the chosen one reads anything.

import { fill, h } from "../lib/dom.js";
import { form } from "./form.js";

/** `views` is by label. The choice is a radio group, so arrow keys move it. */
export const tabs = (views) => (signal, argument) => {
  const options = Object.keys(views);
  const name = `tab-${options[0]}`;
  const choice = form([{ name, label: "View", kind: "buttons", options }], { [name]: options[0] });
  const bar = h(".tab-bar", choice.node);
  const node = h(".tabs");
  let turn;

  function open() {
    turn?.abort();
    turn = new AbortController();
    const view = views[choice.read()[name]](AbortSignal.any([signal, turn.signal]), argument);
    fill(node, view ?? h(".panel", h("header"), h("p.empty", "You may not see this.")));
    node.querySelector("header").prepend(bar);
  }

  bar.onchange = ({ target }) => {
    open();
    target.focus();
  };
  open();
  return node;
};
