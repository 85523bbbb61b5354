// Whether the venue answers. While it does not, a banner says so and every figure is dimmed.

import { fill, h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { refusal } from "../lib/http.js";
import { loadMarkets } from "../lib/markets.js";
import { announceChange, poll } from "../lib/pacing.js";
import { loadSession } from "../lib/session.js";

const PAUSE_MS = 2000;

/** Calls `onRightsChange` when a policy, or a sign-in in another tab, changes what is allowed. */
export function watchConnection(onRightsChange) {
  const lamp = h("span.lamp", "Live");
  const banner = h(".banner", { role: "alert" });
  let answeredAt = new Date();
  let isLost = false;

  function setLost(isLostNow) {
    if (isLostNow === isLost) return;
    isLost = isLostNow;
    document.body.classList.toggle("offline", isLost);
    fill(lamp, isLost ? "Offline" : "Live");
    const since = `What you see is from ${clock(answeredAt.toISOString())} UTC.`;
    fill(banner, isLost && [h("strong", "The connection is lost."), ` Reconnecting. ${since}`]);
    announceChange();
  }

  poll(new AbortController().signal, PAUSE_MS, async () => {
    try {
      const hasChanged = await loadSession();
      if (hasChanged) await loadMarkets().finally(onRightsChange);
      answeredAt = new Date();
      setLost(false);
    } catch (error) {
      setLost(refusal(error).status !== 401);
    }
  });
  return { lamp, banner };
}
