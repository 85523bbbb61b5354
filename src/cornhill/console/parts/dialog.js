// Modal dialogs. The browser keeps focus inside one, closes it on Escape and gives focus back.

import { button, h } from "../lib/dom.js";

/** Opens one. `content` is given a function that closes it. */
export function dialog(title, content) {
  const close = () => node.close();
  const node = h("dialog", { ariaLabel: title }, h("h2", title), content(close));
  node.addEventListener("close", () => node.remove());
  document.body.append(node);
  node.showModal();
  return node;
}

/** Resolves to whether the user agrees. The safe answer has the focus, so Enter does no harm. */
export function confirm(title, question) {
  const { promise, resolve } = Promise.withResolvers();
  const node = dialog(title, (close) => {
    const agree = () => {
      resolve(true);
      close();
    };
    return [
      h("p", question),
      h("footer", button("Go back", close), button(title, agree, "danger")),
    ];
  });
  node.role = "alertdialog";
  node.addEventListener("close", () => resolve(false));
  return promise;
}

export function tell(title, content) {
  dialog(title, (close) => [content, h("footer", button("Close", close))]);
}
