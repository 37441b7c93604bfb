// The latest trades.

import { fixed } from "./decimals.js";
import { $, fill, utc } from "./dom.js";

const ROWS = 50;
const TAKER = { buy: "▴", sell: "▾" };

export function showTape({ trades }, places) {
  const rows = trades.slice(0, ROWS).map(({ time_ms, venue, price, size, side }) => ({
    venue,
    cells: [
      [utc(time_ms), "text muted"],
      [venue, "venue"],
      [`${fixed(price, places.price)} ${TAKER[side]}`, side],
      [fixed(size, places.size)],
    ],
  }));
  fill($("#tape tbody"), rows);
}
