// Telling the user what happened: a refusal in words, and news that fades.

import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";

const TOAST_MS = 6000;
const MOST_TOASTS = 3;

export const toasts = h(".toasts", { role: "status" });

/** What the code means, then the numbers that caused it, then the code to quote. */
export function explain({ title, detail, code }) {
  return h(
    ".problem",
    { role: "alert" },
    h("strong", `${title}.`),
    detail && h("span", `${capitalised(detail)}.`),
    code && h("code", code),
  );
}

export function toast(content) {
  const node = h(".toast", content);
  toasts.append(node);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
  setTimeout(() => node.remove(), TOAST_MS);
}
