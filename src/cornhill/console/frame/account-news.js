// The private stream. It tells of fills and distress, and has the page read again at any change.
// Lists are always read whole over HTTP, so a message that is missed leaves nothing wrong.

import { accessToken, accountLabel } from "../lib/credentials.js";
import { price, quantity } from "../lib/format.js";
import { markets } from "../lib/markets.js";
import { announceChange, painter } from "../lib/pacing.js";
import { may } from "../lib/session.js";
import { stayConnected } from "../lib/socket.js";
import { toast } from "../parts/notices.js";

const TOAST_PAUSE_MS = 500;

export function watchAccount(signal) {
  if (!may("orders:read") || !may("account:read")) return;
  let newest;
  let count = 0;
  const tellOfFills = painter(
    signal,
    () => {
      toast(count > 1 ? `${count} fills. The last: ${sentence(newest)}` : sentence(newest));
      count = 0;
    },
    TOAST_PAUSE_MS,
  );

  function hear({ type, fill, call, liquidation }) {
    if (type !== "heartbeat") announceChange();
    if (call?.state === "open") toast(`Margin call: add ${call.currency}, or reduce a position.`);
    if (liquidation?.state === "pending") toast(`${liquidation.symbol} is being liquidated.`);
    if (type !== "fill") return;
    [newest, count] = [fill, count + 1];
    tellOfFills();
  }

  stayConnected(signal, { path, hear });
}

async function path() {
  const query = { access_token: await accessToken(), account: accountLabel() };
  return `/v1/ws/private?${new URLSearchParams(query)}`;
}

function sentence(fill) {
  const market = markets.get(fill.symbol);
  const size = `${quantity(fill.quantity, market)} ${fill.symbol}`;
  return `${fill.side === "buy" ? "Bought" : "Sold"} ${size} at ${price(fill.price, market)}`;
}
