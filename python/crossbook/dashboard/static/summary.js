// The figures along the top.

import { fixed } from "./decimals.js";
import { $, write } from "./dom.js";

export function showSummary({ book, trades, vwap, feeds, state }, places) {
  write($("#last"), fixed(trades[0]?.price, places.price));
  write($("#bid"), fixed(book.bids[0]?.price, places.price));
  write($("#ask"), fixed(book.asks[0]?.price, places.price));
  write($("#vwap"), fixed(vwap.value, places.price + 2));
  write($("#vwap-label"), `VWAP, ${describeWindow(vwap)}`);
  write($("#state-label"), feeds ? "Venues live" : "State");
  if (feeds) {
    const live = feeds.filter((feed) => feed.state === "live").length;
    write($("#state"), `${live} of ${feeds.length}`, live < feeds.length ? "warn" : "");
  } else {
    write($("#state"), state.replace("_", " "), state === "open" ? "" : "warn");
  }
}

function describeWindow({ window, count, complete }) {
  const span = /^\d+$/.test(window) ? `${count} ${count === 1 ? "trade" : "trades"}` : window;
  return complete ? span : `${span}, incomplete`;
}
