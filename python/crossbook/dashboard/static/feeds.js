// The state of each venue's feed.

import { $, fill, write } from "./dom.js";

const TONES = { live: "buy", syncing: "warn", stale: "bad" };

export function showFeeds({ feeds = [] }) {
  $("#feeds").hidden = !feeds.length;
  const rows = feeds.map(({ venue, state, lag_ms, age_ms }) => ({
    venue,
    cells: [
      [venue, "venue"],
      [state, `text ${TONES[state]}`],
      [duration(lag_ms)],
      [duration(age_ms), "muted"],
    ],
  }));
  fill($("#feeds tbody"), rows);
  write($("#feeds-note"), feeds.map(remark).filter(Boolean).join(" "));
}

function remark({ venue, state, reason, complete }) {
  if (state === "live") return complete ? "" : `${venue} is not fully known at the far prices.`;
  return `${venue} is left out${reason && `: ${reason}`}.`;
}

function duration(ms) {
  if (ms === null) return "–";
  return Math.abs(ms) < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
