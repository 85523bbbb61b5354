// Where the console begins: sign in if the address says so, then show the page that it names.

import { joinTabs, takeSignOutReason } from "./lib/credentials.js";
import { fill } from "./lib/dom.js";
import { refusal } from "./lib/http.js";
import { loadMarkets } from "./lib/markets.js";
import { sleep } from "./lib/pacing.js";
import { ignoreRepeatedPresses } from "./lib/presses.js";
import { loadRoutes } from "./lib/routes.js";
import { loadSession } from "./lib/session.js";
import { finishSignIn } from "./lib/sign-in.js";
import { applyTheme } from "./lib/theme.js";
import { frame } from "./frame/frame.js";
import { explain } from "./parts/notices.js";

const RETRY_MS = 1000;

applyTheme();
if (!isSecureContext) {
  const detail = "a browser withholds what it needs from plain HTTP, except on localhost";
  fill(document.body, explain({ title: "Open the console by HTTPS", detail }));
  throw new Error(detail);
}
ignoreRepeatedPresses();
const reason = takeSignOutReason();
const signedOut = reason ? { title: "You were signed out", detail: reason } : null;
await joinTabs();
const trouble = await finishSignIn().then(() => signedOut, notSignedIn);
await reachVenue();
frame(document.body, trouble);

function notSignedIn(error) {
  const { title, detail, status } = refusal(error);
  return { title: status ? "You could not be signed in" : title, detail };
}

async function reachVenue() {
  for (;;) {
    try {
      await loadRoutes();
      await loadSession();
      return await loadMarkets();
    } catch (error) {
      fill(document.body, explain(refusal(error)));
      await sleep(RETRY_MS);
    }
  }
}
