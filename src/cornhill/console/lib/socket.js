// A WebSocket that comes back by itself, whichever node then answers.

import { announceChange, sleep } from "./pacing.js";

/** The venue sends a heartbeat every 5 s. */
const SILENCE_MS = 7500;
const FIRST_PAUSE_MS = 250;
const LAST_PAUSE_MS = 4000;

/**
 * `path` gives each attempt's address, and `greeting` is sent on each connection.
 * `hear` gets every message, and returns false to start afresh. `lose` is called at each end.
 */
export async function stayConnected(signal, { path, greeting, hear, lose }) {
  let pauseMs = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    const wasHeard = await converse(signal, await path(), greeting, hear);
    if (signal.aborted) return;
    lose?.();
    if (wasHeard) announceChange(); // so that every panel finds out now whether the venue is gone
    pauseMs = wasHeard ? FIRST_PAUSE_MS : Math.min(pauseMs * 2, LAST_PAUSE_MS);
    await sleep(pauseMs * (0.5 + Math.random() / 2));
  }
}

/** Resolves when the socket has ended, to whether anything came through it. */
function converse(signal, path, greeting, hear) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + path);
  const { promise, resolve } = Promise.withResolvers();
  let heardAt = performance.now();
  let wasHeard = false;

  // A dead network would keep `close` waiting, so the end is not left to its event.
  function end() {
    clearInterval(watchdog);
    signal.removeEventListener("abort", end);
    socket.onmessage = null;
    socket.onopen = () => socket.close();
    if (socket.readyState === WebSocket.OPEN) socket.close();
    resolve(wasHeard);
  }

  const watchdog = setInterval(() => performance.now() - heardAt > SILENCE_MS && end(), 500);
  signal.addEventListener("abort", end);
  socket.onclose = end;
  socket.onopen = () => greeting && socket.send(JSON.stringify(greeting));
  socket.onmessage = ({ data }) => {
    [heardAt, wasHeard] = [performance.now(), true];
    if (hear(JSON.parse(data)) === false) end();
  };
  return promise;
}
