// Placing an order.

import { call } from "./api.js";
import { fixed } from "./decimals.js";
import { $, write } from "./dom.js";
import { isStale } from "./status.js";

const form = $("#ticket");
const fields = form.elements;
let pair = null;
let sending = false;
/** The ids of orders whose outcome is not known. Sending one again cannot place it twice. */
const unanswered = new Map();

export const user = () => fields.user.value;

/** Trade `newPair`, or hide the ticket if there is none. */
export function ticketFor(newPair) {
  if (newPair?.name !== pair?.name) {
    fields.price.value = fields.quantity.value = "";
    tell("");
  }
  pair = newPair;
  form.hidden = !pair;
  if (pair) label();
}

export function setPrice(price) {
  fields.price.value = price;
}

function label() {
  write($("#ticket-pair"), `${pair.name}, no balance check`);
  write(fields.send, `${fields.side.value === "buy" ? "Buy" : "Sell"} ${pair.base}`);
  fields.price.disabled = fields.kind.value === "market";
  fields.price.placeholder = `in steps of ${pair.tick_size}`;
  fields.quantity.placeholder = `in steps of ${pair.lot_size}`;
}

function tell(text, isBad = false) {
  write($("#ticket-note"), text, isBad ? "note bad" : "note");
}

function order() {
  const [kind, price] = [fields.kind.value, fields.price.value.trim()];
  return {
    user_id: user(),
    pair: pair.name,
    side: fields.side.value,
    quantity: fields.quantity.value.trim(),
    ...(kind === "market" ? { type: kind } : { price, time_in_force: kind }),
  };
}

async function send() {
  const terms = order();
  const key = JSON.stringify(terms);
  const id = unanswered.get(key) ?? crypto.getRandomValues(new BigUint64Array(2)).join("-");
  try {
    const body = { ...terms, client_order_id: id };
    const { order } = await call("orders", { method: "POST", body });
    unanswered.delete(key);
    // A second press of the button must not be a second order.
    fields.quantity.value = "";
    const filled = `${fixed(order.filled_quantity)} of ${fixed(order.quantity)} filled`;
    tell(`Order ${order.status.replaceAll("_", " ")}: ${filled}.`);
  } catch (error) {
    if (error.status >= 400 && error.status < 500) {
      if (error.status === 422) unanswered.delete(key);
      tell(`Refused: ${error.message}.`, true);
    } else {
      unanswered.set(key, id);
      tell(`Outcome unknown: ${error.message}. Send it again unchanged: it counts once.`, true);
    }
  }
}

form.addEventListener("input", label);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending) return;
  if (isStale()) return tell("Not sent: the prices shown are stale.", true);
  fields.send.ariaDisabled = sending = true;
  await send();
  fields.send.ariaDisabled = sending = false;
  form.dispatchEvent(new Event("sent"));
});
