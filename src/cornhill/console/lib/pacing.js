// How often things are read and drawn. However fast the venue changes, this work is bounded.
// Everything here ends when its `signal` aborts, which is when its page is left.

const LEAST_PAUSE_MS = 250;
const PAINT_MS = 100;

const changes = new EventTarget();

/** Has every poll read again soon, because something has probably changed. */
export const announceChange = () => changes.dispatchEvent(new Event("change"));

document.addEventListener("visibilitychange", announceChange);

/**
 * Runs `work` now and after each pause, never twice at once and never in a hidden tab.
 * Returns a function that cuts the pause short, as an announced change does.
 */
export function poll(signal, pauseMs, work) {
  let hurry = () => {};
  changes.addEventListener("change", () => hurry(), { signal });
  (async () => {
    await sleep(0); // until its view is on the page, and has a size
    while (!signal.aborted) {
      const hurried = new Promise((resolve) => (hurry = resolve));
      if (!document.hidden) await work();
      await sleep(LEAST_PAUSE_MS);
      await Promise.race([hurried, sleep(pauseMs - LEAST_PAUSE_MS)]);
    }
  })();
  return () => hurry();
}

/** Returns a function that asks for `paint` to run. Asking again before it has is free. */
export function painter(signal, paint, pauseMs = PAINT_MS) {
  let isAsked = false;
  let paintedAt = -Infinity;
  return async () => {
    if (isAsked) return;
    isAsked = true;
    await sleep(paintedAt + pauseMs - performance.now());
    await new Promise(requestAnimationFrame);
    [isAsked, paintedAt] = [false, performance.now()];
    if (!signal.aborted) paint();
  };
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, Math.max(ms, 0)));
