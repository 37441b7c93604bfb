// Asking again and again, one question at a time.

import { CallError } from "./api.js";

const AFTER_FAILURE_MS = 1000;

/**
 * Pass each result of `ask` to `show`, or its error to `fail`, for as long as the tab is visible.
 * Returns a function that asks at once, and drops the answer to any earlier question.
 */
export function poll({ everyMs, ask, show, fail }) {
  let timer;
  let newest = 0;

  async function again() {
    clearTimeout(timer);
    const question = ++newest;
    if (document.hidden) return;
    let pauseMs = everyMs;
    try {
      const answer = await ask();
      if (question === newest && answer) show(answer);
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      if (question === newest) fail(error);
      pauseMs = Math.max(everyMs, AFTER_FAILURE_MS);
    } finally {
      if (question === newest) timer = setTimeout(again, pauseMs);
    }
  }

  document.addEventListener("visibilitychange", again);
  timer = setTimeout(again);
  return again;
}
