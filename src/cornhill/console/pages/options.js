// The option chain: for one index and expiry, each strike's call and put side by side.

import { all, call } from "../lib/api.js";
import { compare, round } from "../lib/decimal.js";
import { address, fill, h } from "../lib/dom.js";
import { exact, moment, percent, price, words } from "../lib/format.js";
import { markets } from "../lib/markets.js";
import {
  kind,
  minor,
  money,
  number,
  quantity,
  text,
  time,
  word,
  market,
} from "../parts/columns.js";
import { form } from "../parts/form.js";
import { panel, withMarkets } from "../parts/panel.js";
import { table } from "../parts/table.js";
import { list } from "../parts/views.js";

const greek = (places) => kind("number", (value) => exact(round(value, places)));

export const GREEKS = [
  text("index"),
  greek(4)("delta"),
  money("delta_notional"),
  greek(6)("gamma"),
  money("vega"),
  money("theta"),
  money("rho"),
  time("priced_at", "Priced"),
];

/** The columns of the calls or of the puts, from the strike outward. */
function wing(right) {
  const of = (name) => (row) => row[right]?.[name];
  const quote = (tone) =>
    kind("number", (value, row) => {
      const { symbol } = row[right];
      const link = { href: address("trade", symbol), title: symbol };
      return h(`a.${tone}`, link, price(value, markets.get(symbol)));
    });
  const quotes = [
    quote("up")(of("bid"), `${words(right)} bid`),
    minor(quote("mark")(of("mark_price"), "Mark")),
    quote("down")(of("ask"), `${words(right)} ask`),
  ];
  const details = [
    kind("number", (ratio) => percent(ratio, 1))(of("mark_volatility"), "Volatility"),
    greek(2)(of("delta"), "Delta"),
    number(of("open_interest"), "Interest"),
  ].map(minor);
  return right === "call" ? [...details.reverse(), ...quotes] : [...quotes, ...details];
}

const STRIKE = kind("strike", (strike) => exact(strike))("strike");

function chain(signal) {
  const series = listedSeries();
  if (!series.size) return panel("Options", null, h("p.empty", "No option is listed.")).node;
  const options = [...series.keys()];
  const choice = form([{ name: "series", kind: "choice", options, fallback: options[0] }]);
  const rows = table([...wing("call"), STRIKE, ...wing("put")], (row) => row.id, "None is open.");
  const level = h("span.quiet");
  const tools = [level, h(".filters", { onchange: () => refresh() }, choice.node)];
  const box = panel("Options", tools, rows.node);
  const refresh = box.follow(signal, 2000, async () => {
    const { index: name, expiry } = series.get(choice.read().series);
    const [listed, { value }] = await Promise.all([
      all("GET /v1/indices/{name}/chain", { name }),
      call("GET /v1/indices/{name}", { name }),
    ]);
    rows.show(byStrike(listed.filter((each) => moment(each.expiry) === moment(expiry))));
    fill(level, `${name} index: ${value ? price(value) : "silent"}`);
  });
  return box.node;
}

/** An option of each index and expiry, by a name for the pair. The soonest is first. */
function listedSeries() {
  const options = [...markets.values()].filter((each) => each.kind === "option");
  options.sort((a, b) => isClosed(a) - isClosed(b) || a.expiry.localeCompare(b.expiry));
  return new Map(
    options.map((each) => [`${each.index}, ${moment(each.expiry).slice(0, -3)}`, each]),
  );
}

const isClosed = (option) => option.phase === "closed";

function byStrike(options) {
  const pairs = Map.groupBy(options, ({ strike, style }) => `${strike} ${style}`);
  return [...pairs]
    .map(([id, pair]) => ({
      id,
      strike: pair[0].strike,
      ...Object.fromEntries(pair.map((option) => [option.right, option])),
    }))
    .sort((a, b) => compare(a.strike, b.strike));
}

const ownGreeks = list({
  title: "Your Greeks",
  route: "GET /v1/greeks",
  key: ["index"],
  columns: GREEKS,
  empty: "No positions.",
});

const notices = list({
  title: "Your notices to exercise or abandon",
  route: "GET /v1/notices",
  key: ["symbol"],
  columns: [market("symbol", "Option"), word("action"), quantity("quantity")],
  actions: [
    {
      label: "Give notice",
      route: "PUT /v1/notices/{symbol}",
      fields: ["symbol", "action", "quantity"],
      asks: (each) => `Give notice to ${each.action} ${each.quantity} of ${each.symbol}?`,
    },
  ],
  rowActions: [
    {
      label: "Withdraw",
      route: "PUT /v1/notices/{symbol}",
      given: (notice) => ({ ...notice, quantity: "0" }),
    },
  ],
});

export const options = {
  path: "options",
  title: "Options",
  needs: "markets:read",
  views: [withMarkets(chain), ownGreeks, notices],
};
