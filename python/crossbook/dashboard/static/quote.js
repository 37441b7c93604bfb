// What it would cost to buy or sell a size across the venues.

import { call } from "./api.js";
import { fixed, placesOf } from "./decimals.js";
import { $, fill, write } from "./dom.js";
import { poll } from "./poll.js";

const size = $("#quote-size");
let name = null;
let places;

const refresh = poll({
  everyMs: 1000,
  ask: () => name && call("quote", { query: { name, quantity: size.value.trim() } }),
  show,
  fail: (error) => clear(error.message),
});
size.addEventListener("input", refresh);

/** Quote `market`, if it is one that spans venues. */
export function quoteMarket(market, marketPlaces) {
  [name, places] = [market?.kind === "instruments" ? market.name : null, marketPlaces];
  $("#quote").hidden = !name;
  write($("#quote-asset"), name?.split("/")[0] ?? "");
  clear("");
  refresh();
}

function clear(problem) {
  fill($("#quote tbody"), []);
  write($("#quote-note"), problem, "note bad");
}

function show({ buy, sell }) {
  const both = (text) => [buy, sell].map((quote) => [text(quote)]);
  const figure = (label, field, digits) => ({
    cells: [[label, "text muted"], ...both((quote) => fixed(quote[field], digits))],
  });
  const shares = [...buy.legs, ...sell.legs].map((leg) => leg.quantity);
  const digits = Math.max(places.size, placesOf(shares));
  const legs = buy.legs.map(({ venue }, at) => ({
    venue,
    cells: [
      [venue, "venue"],
      ...both(({ legs }) => fixed(legs[at].quantity === "0" ? "" : legs[at].quantity, digits)),
    ],
  }));
  fill($("#quote tbody"), [
    figure("Total with fees", "total", places.price + 2),
    figure("Average price", "average_price", places.price + 2),
    figure("Slippage, bps", "slippage_bps", 2),
    ...legs,
  ]);
  const warnings = [...new Set([...buy.warnings, ...sell.warnings])].join("; ");
  write($("#quote-note"), warnings, buy.filled && sell.filled ? "note" : "note bad");
}
