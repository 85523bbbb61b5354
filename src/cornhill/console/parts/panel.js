// A titled box whose content is either fresh or plainly marked as stale.
//
// Pages are made of views. A view is a function of its page's abort signal and argument, which
// returns a node, or null if the user may not see it.

import { fill, h } from "../lib/dom.js";
import { Refusal, refusal } from "../lib/http.js";
import { loadMarkets } from "../lib/markets.js";
import { poll } from "../lib/pacing.js";

export function panel(title, tools, ...content) {
  const warning = h("span.warning", { role: "status" });
  const header = h("header", title && h("h2", title), warning, h(".tools", tools));
  const node = h("section.panel", { ariaLabel: title }, header, h(".content", content));

  /** With no reason, it is fresh again. */
  function markStale(reason = "") {
    node.classList.toggle("stale", reason !== "");
    if (warning.textContent !== reason) fill(warning, reason);
  }

  /** Keeps reading. The panel is stale while that fails. */
  function follow(signal, pauseMs, read) {
    return poll(signal, pauseMs, async () => {
      try {
        await read();
        markStale();
      } catch (error) {
        markStale(error.status ? `${error.title}: ${error.detail}` : "Stale");
        // Even a bug must not leave the panel frozen and looking live.
        if (!(error instanceof Refusal)) reportError(error);
      }
    });
  }

  return { node, markStale, follow };
}

/** Views side by side, where there is room. */
export function beside(...views) {
  return (signal, argument) => {
    const nodes = views.map((view) => view(signal, argument)).filter(Boolean);
    return nodes.length ? h(".beside", nodes) : null;
  };
}

/** A view that is built from the markets, once they are read afresh or that has failed. */
export const withMarkets = (view) => (signal, argument) => {
  const placeholder = h("div");
  loadMarkets()
    .catch(refusal)
    .then(() => signal.aborted || placeholder.replaceWith(view(signal, argument)));
  return placeholder;
};
