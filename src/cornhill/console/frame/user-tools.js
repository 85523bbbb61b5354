// The right of the top bar: the account in use, the theme, and signing in or out.

import { accountLabel, chooseAccount, signOut } from "../lib/credentials.js";
import { button, h } from "../lib/dom.js";
import { may, session } from "../lib/session.js";
import { switchTheme } from "../lib/theme.js";

export function userTools(onAccountChange) {
  const theme = button("Theme", switchTheme, "plain");
  if (!session.subject) return [theme, h("a", { href: "#/sign-in" }, "Sign in")];
  const title = `${session.subject}: ${session.roles.join(", ")}`;
  return [
    h("span.subject", { title }, session.subject.split("|").pop()),
    may("account:read") && accountChoice(onAccountChange),
    theme,
    button("Sign out", signOut, "plain"),
  ];
}

function accountChoice(onChange) {
  const input = h("input", {
    value: accountLabel(),
    required: true,
    pattern: "[\\w\\-]{1,64}",
    title: "An account's label: letters, digits, - and _. A new one opens an account.",
  });
  input.onchange = () => {
    if (!input.reportValidity()) return;
    chooseAccount(input.value);
    onChange();
  };
  return h("label.account", h("span.quiet", "Account"), input);
}
