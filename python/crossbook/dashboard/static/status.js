// Whether what the page shows is current.

import { $, utc, write } from "./dom.js";

const STALE_AFTER_MS = 3000;

let answeredAt = null;
let condition = ["Connecting", ""];
let failure = null;

/** The server has answered. `trouble` is what it says is wrong with the market, if anything. */
export function answered(trouble) {
  [answeredAt, failure] = [Date.now(), null];
  condition = trouble ? [trouble, "warn"] : ["Live", "buy"];
  draw();
}

export function failed(error) {
  failure = error.message;
  draw();
}

/** There is nothing on the page that could be stale. */
export function waiting(label) {
  [answeredAt, failure, condition] = [null, null, [label, ""]];
  draw();
}

export const isStale = () =>
  failure !== null || (answeredAt !== null && Date.now() - answeredAt > STALE_AFTER_MS);

function draw() {
  const stale = isStale();
  const [label, tone] = stale ? ["Stale", "bad"] : condition;
  write($("#status"), label, `pill ${tone}`);
  document.body.classList.toggle("stale", stale);
  $("#problem").hidden = !stale;
  if (stale) {
    const since = answeredAt ? `No update since ${utc(answeredAt)} UTC` : "No data";
    write($("#problem"), `${since}: ${failure ?? "the server is slow to answer"}. Trying again.`);
  }
}

setInterval(draw, 250);
