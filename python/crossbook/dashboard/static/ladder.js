// The book: asks above the spread, bids below.

import { fixed } from "./decimals.js";
import { $, fill, write } from "./dom.js";

const ROWS = 13;
const BLANK = { cells: [["", "venue"], [""], [""], [""]] };

export function showLadder({ book }, places) {
  // Blank rows keep the spread in one place.
  const [bids, asks] = [book.bids, book.asks].map((side) =>
    Array.from({ length: ROWS }, (_, at) => side[at]),
  );
  const largest = Math.max(...[...bids, ...asks].map((level) => Number(level?.total ?? 0)));
  showSide($("#asks"), asks.reverse(), "sell", largest, places);
  showSide($("#bids"), bids, "buy", largest, places);
  const spread = `${fixed(book.spread, places.price)} (${fixed(book.spread_bps, 2)} bps)`;
  const text = book.spread ? `${book.crossed ? "Crossed" : "Spread"} ${spread}` : "No spread";
  write($("#spread"), text, book.crossed ? "warn" : "");
}

export function onPriceChosen(listener) {
  $("#ladder").addEventListener("click", ({ target }) => {
    const price = target.closest("tr")?.dataset.price;
    if (price) listener(price);
  });
}

function showSide(body, levels, tone, largest, places) {
  const row = ({ venue, price, size, total }) => ({
    venue,
    cells: [
      [venue, "venue"],
      [fixed(price, places.price), tone],
      [fixed(size, places.size)],
      [fixed(total, places.size), "muted"],
    ],
  });
  fill(body, levels.map((level) => (level ? row(level) : BLANK)));
  levels.forEach((level, at) => {
    const { style, dataset } = body.rows[at];
    style.setProperty("--share", `${level ? (100 * level.total) / largest : 0}%`);
    if (level) dataset.price = level.price;
    else delete dataset.price;
  });
}
