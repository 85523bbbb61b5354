// What surrounds every page, and which page is shown: `#/limits`, or `#/trade/BTC-USD`.

import { button, fill, h } from "../lib/dom.js";
import { may, session } from "../lib/session.js";
import { SECTIONS } from "../pages/sections.js";
import { explain, toasts } from "../parts/notices.js";
import { watchAccount } from "./account-news.js";
import { watchConnection } from "./connection.js";
import { signInPage } from "./sign-in-page.js";
import { userTools } from "./user-tools.js";

const PAGES = Object.values(SECTIONS).flat();

/** `trouble` is why signing in failed, if it did. */
export function frame(body, trouble) {
  const main = h("main", { tabIndex: -1 });
  const closeMenu = () => body.classList.remove("menu-open");
  const nav = h("nav", { ariaLabel: "Pages", onclick: closeMenu });
  const tools = h(".tools");
  const connection = watchConnection(show);
  let visit;

  function show() {
    // A link pasted into an open tab changes only the fragment.
    if (location.hash.startsWith("#link=")) return location.reload();
    visit?.abort();
    visit = new AbortController();
    const [, path, argument] = location.hash.split("/");
    const page = choosePage(path, trouble);
    document.title = `${page.title} · ${session.venue}`;
    closeMenu();
    fill(nav, links(page));
    fill(tools, userTools(show));
    fill(main, content(page, visit.signal, argument && decoded(argument)));
    watchAccount(visit.signal);
  }

  const skip = button("Skip to the page", () => main.focus(), "skip");
  const menu = button("Menu", () => body.classList.toggle("menu-open"), "menu");
  const logo = h("img", { src: "/console/icon.svg", alt: "" });
  const brand = h("a.brand", { href: "#/" }, logo, "Cornhill", h("span.quiet", session.venue));
  const bar = h("header.bar", skip, menu, brand, connection.lamp, tools);
  fill(body, bar, connection.banner, nav, main, toasts);
  show();
  window.addEventListener("hashchange", () => {
    trouble = null;
    show();
    main.scrollTop = 0;
    main.focus();
  });
}

/** An address that was cut short in the middle of an escape is taken as it is. */
function decoded(argument) {
  try {
    return decodeURIComponent(argument);
  } catch {
    return argument;
  }
}

function choosePage(path, trouble) {
  if (trouble || path === "sign-in") return signInPage(trouble);
  const named = PAGES.find((page) => page.path === path);
  if (named && (session.subject || may(named.needs))) return named;
  if (!session.subject) return signInPage();
  // Someone who cannot trade has come to run the venue.
  const home = may("orders:read") ? PAGES : PAGES.filter((page) => page.needs !== "markets:read");
  return home.find((page) => may(page.needs)) ?? PAGES[0];
}

function content(page, signal, argument) {
  if (page.needs && !may(page.needs)) {
    const detail = `it needs ${page.needs}, which the policies do not give ${session.subject}`;
    return explain({ title: "You may not use this page", detail });
  }
  return [h("h1.unseen", page.title), page.views.map((view) => view(signal, argument))];
}

function links(current) {
  const link = (page) =>
    h("a", { href: `#/${page.path}`, ariaCurrent: page === current ? "page" : null }, page.title);
  return Object.entries(SECTIONS).map(([title, pages]) => {
    const open = pages.filter((page) => may(page.needs));
    return open.length > 0 && [h("h2", title), open.map(link)];
  });
}
