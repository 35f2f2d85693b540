// Keeping a page current.

import { notify } from "./notice.js";

/**
 * Runs `refresh` now, and again every few `seconds` while the tab is visible, through any outage, until the page is
 * left. While it returns false, as for a finished job, it rests. Resolves to a function that runs it again at once.
 */
export async function live(refresh, seconds, signal) {
  let [resting, failing, busy, timer] = [(await refresh()) === false, false, Promise.resolve(), null];

  async function attempt() {
    if (signal.aborted) return;
    try {
      resting = (await refresh()) === false;
      if (failing) notify();
      failing = false;
    } catch (error) {
      if (signal.aborted) return;
      [resting, failing] = [!error.passing, true];
      notify(error.passing ? `${error.message} Trying again…` : error.message);
    }
    schedule();
  }

  function schedule() {
    clearTimeout(timer);
    if (!resting) timer = setTimeout(() => (document.hidden ? schedule() : now()), seconds * 1000);
  }

  const now = () => (busy = busy.then(attempt)); // one at a time, so that an older reply never wins
  schedule();
  return now;
}
