// The open orders of the ticket's user, with a button to cancel each.

import { call } from "./api.js";
import { fixed } from "./decimals.js";
import { $, create, write } from "./dom.js";
import { poll } from "./poll.js";
import { user } from "./ticket.js";

const panel = $("#orders");
/** By order id. A row is never given to another order, so its button cancels what it shows. */
const rows = new Map();
let refusal = "";

const refresh = poll({
  everyMs: 1000,
  ask: () => !panel.hidden && call("orders", { query: { user_id: user() } }),
  show,
  fail: (error) => write($("#orders-note"), `Not current: ${error.message}.`, "note bad"),
});
for (const event of ["input", "sent"]) {
  $("#ticket").addEventListener(event, () => {
    refusal = "";
    refresh();
  });
}

function show({ orders, more }) {
  const open = new Set(orders.map((order) => order.order_id));
  for (const [id, row] of rows) {
    if (open.has(id)) continue;
    if (row.contains(document.activeElement)) $("#orders h2").focus();
    row.remove();
    rows.delete(id);
  }
  for (const order of orders) {
    const [, price, quantity] = (rows.get(order.order_id) ?? addRow(order)).cells;
    const stop = order.status === "untriggered" ? `, stop ${fixed(order.stop_price)}` : "";
    write(price, (order.price ? fixed(order.price) : "market") + stop);
    write(quantity, fixed(order.open_quantity));
  }
  write($("#orders-user"), user());
  const note = more ? `The oldest ${orders.length} are shown.` : orders.length ? "" : "None.";
  write($("#orders-note"), refusal || note, refusal ? "note bad" : "note");
}

function addRow(order) {
  const name = `${order.side} ${order.pair}`;
  const button = create("button", { ariaLabel: `Cancel ${name}` }, "Cancel");
  button.addEventListener("click", () => cancel(order));
  const row = create(
    "tr",
    {},
    create("td", { className: `text name ${order.side}`, title: order.order_id }, name),
    create("td"),
    create("td"),
    create("td", {}, button),
  );
  rows.set(order.order_id, row);
  return $("#orders tbody").appendChild(row);
}

async function cancel({ order_id, user_id }) {
  try {
    await call(`orders/${order_id}`, { method: "DELETE", query: { user_id } });
    refusal = "";
  } catch (error) {
    refusal = `The cancel failed: ${error.message}.`;
  }
  refresh();
}
