// Exact arithmetic on the API's decimal strings. No amount passes through a float.

/** The API allows 30 decimals, so a product of two amounts is still exact. */
const PLACES = 60;
const ONE = 10n ** BigInt(PLACES);

export const placesOf = (text) => text.split(".")[1]?.length ?? 0;
export const sign = (text) => (/[1-9]/.test(text) ? (text.startsWith("-") ? -1 : 1) : 0);
export const abs = (text) => text.replace("-", "");

export const add = (a, b) => toText(toUnits(a) + toUnits(b));
export const subtract = (a, b) => toText(toUnits(a) - toUnits(b));
export const multiply = (a, b) => toText((toUnits(a) * toUnits(b)) / ONE);
/** Cut off toward zero at 60 decimals. */
export const divide = (a, b) => toText((toUnits(a) * ONE) / toUnits(b));
export const compare = (a, b) => sign(subtract(a, b));

/** To exactly `places` decimals. A half goes away from zero. */
export function round(text, places) {
  const step = 10n ** BigInt(PLACES - places);
  const size = ((toUnits(abs(text)) + step / 2n) / step) * step;
  return toText(sign(text) < 0 ? -size : size, places);
}

/** An integer that orders as the amount does. */
export function toUnits(text) {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(PLACES, "0"));
}

function toText(units, leastPlaces = 0) {
  const digits = (units < 0n ? -units : units).toString().padStart(PLACES + 1, "0");
  const fraction = digits.slice(-PLACES).replace(/0+$/, "").padEnd(leastPlaces, "0");
  return `${units < 0n ? "-" : ""}${digits.slice(0, -PLACES)}${fraction && "."}${fraction}`;
}
