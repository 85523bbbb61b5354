// Amounts, times and the API's names, as people read them. Every time is in UTC.

import { abs, compare, divide, multiply, placesOf, round, sign, subtract } from "./decimal.js";

const SPELLINGS = new Map(
  Object.entries({ id: "ID", isin: "ISIN", span: "SPAN", fix: "FIX", a: "A", b: "B" }),
);
const TIMES_IN_FORCE = /^(gtc|gtd|ioc|fok)$/;

/** Every digit, with thousands marked and at least `places` decimals. */
export function exact(value, places = 0) {
  const [whole, fraction = ""] = String(value).split(".");
  const decimals = fraction.padEnd(places, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (decimals && `.${decimals}`);
}

/** To two decimals, or for an amount under 1 to as many as six. */
export function money(value) {
  const most = compare(abs(value), "1") < 0 ? 6 : 2;
  return exact(round(value, Math.max(Math.min(placesOf(value), most), 2)));
}

/** In the decimals of the market's tick, and one more for a price between ticks. */
export function price(value, market) {
  const places = market ? placesOf(market.tick) : 2;
  return exact(placesOf(value) > places ? round(value, places + 1) : value, places);
}

export const quantity = (value, market) => exact(value, market ? placesOf(market.step) : 0);
export const plus = (text) => (sign(text) > 0 ? `+${text}` : text);
export const percent = (ratio, places = 2) => `${round(multiply(ratio, "100"), places)}%`;
export const change = (from, to) => divide(subtract(to, from), from);
export const clock = (time) => time.slice(11, 19);
export const moment = (time) => `${time.slice(0, 10)} ${clock(time)}`;

/** `time_in_force` as "Time in force". */
export function words(name) {
  if (TIMES_IN_FORCE.test(name)) return name.toUpperCase();
  const parts = name.replace("pre_open", "pre-open").split("_");
  return capitalised(parts.map((part) => SPELLINGS.get(part) ?? part).join(" "));
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
