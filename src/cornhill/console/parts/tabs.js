// Views that take turns in one place. Only the chosen one reads anything.

import { fill, h } from "../lib/dom.js";
import { form } from "./form.js";

/** `views` is by label. The choice is a radio group, so arrow keys move it. */
export const tabs = (views) => (signal, argument) => {
  const options = Object.keys(views);
  const name = `tab-${options[0]}`;
  const choice = form([{ name, label: "View", kind: "buttons", options }], { [name]: options[0] });
  const place = h(".tab");
  let turn;

  function open() {
    turn?.abort();
    turn = new AbortController();
    fill(place, views[choice.read()[name]](AbortSignal.any([signal, turn.signal]), argument));
  }

  open();
  return h(".tabs", h(".tab-bar", { onchange: open }, choice.node), place);
};
