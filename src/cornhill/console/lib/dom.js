// Builds elements. A string only ever becomes a text node, so no data can become markup.

/** `h("button.primary", { onclick }, "Save")`. The properties may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value !== undefined) node[name] = value;
  }
  return fill(node, rest);
}

/** Replaces a node's children. Arrays are flattened, and what is falsy is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function button(label, onclick, look = "") {
  return h(`button.${look}`, { type: "button", onclick }, label);
}

/** Of a page, with its argument. */
export const address = (path, argument) => `#/${path}/${encodeURIComponent(argument)}`;
