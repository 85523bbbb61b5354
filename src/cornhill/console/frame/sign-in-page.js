// The page for whoever is not signed in.

import { button, h } from "../lib/dom.js";
import { may, session } from "../lib/session.js";
import { beginSignOn } from "../lib/sign-in.js";
import { explain } from "../parts/notices.js";

export const signInPage = (trouble) => ({ title: "Sign in", views: [() => card(trouble)] });

function card(trouble) {
  const command = `cornhill link NAME --data DIR --url ${location.origin}`;
  return h(
    "section.panel.sign-in",
    h("h2", `Sign in to ${session.venue}`),
    trouble && explain(trouble),
    session.providers.map(providerButton),
    h("p", "On the venue's machine, this prints a link that signs you in once:"),
    h("pre", command),
    h("p.quiet", "Add --role ops to run the venue. The demo's DIR is cornhill-demo."),
    session.subject && h("a", { href: "#/" }, `Carry on as ${session.subject}`),
    !session.subject &&
      may("markets:read") &&
      h("a", { href: "#/trade" }, "Just watch the markets"),
  );
}

function providerButton(provider) {
  const label = `Sign in with ${provider.issuer.replace(/^\w+:\/\//, "")}`;
  return button(label, () => beginSignOn(provider), "primary");
}
