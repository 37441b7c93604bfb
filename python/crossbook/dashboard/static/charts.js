// The price and depth charts. Only here do amounts become floats, to be drawn.
// plotly reads markup in text, so it is given numbers alone.

import { $, create } from "./dom.js";

const CHARTS = document.querySelectorAll(".chart");
const REDRAW_MS = 1000;
const SECONDS_KEPT = 900;
const GAP_MS = 10_000;
const CONFIG = { displayModeBar: false, displaylogo: false };
const NOTHING = { text: "Nothing yet", showarrow: false, xref: "paper", yref: "paper" };

let prices = new Map();
let vwaps = new Map();
let latest = null;
let drawn = null;

/** Load the library, which is large, once the figures are on the page. */
function load() {
  const script = create("script", { src: "/dashboard/plotly.js", onerror: () => script.remove() });
  document.head.append(script);
}

export function resetCharts() {
  [prices, vwaps, latest] = [new Map(), new Map(), null];
  for (const chart of CHARTS) window.Plotly?.purge(chart);
}

export function showCharts(frame, places) {
  const second = (timeMs) => Math.floor(timeMs / 1000);
  const seenMs = latest?.frame.time_ms;
  if (frame.time_ms - seenMs > GAP_MS) {
    // The lines break where the page was away and may have missed something.
    vwaps.set(second(seenMs) + 1, null);
    if (frame.trades.at(-1)?.time_ms > seenMs) prices.set(second(seenMs) + 1, null);
  }
  for (const trade of frame.trades.toReversed()) {
    prices.set(second(trade.time_ms), Number(trade.price));
  }
  if (frame.vwap.value) vwaps.set(second(frame.time_ms), Number(frame.vwap.value));
  const isFirst = !latest;
  latest = { frame, places };
  if (isFirst) draw();
}

function draw() {
  if (!latest || latest === drawn) return;
  if (!window.Plotly) return $("script[src$='plotly.js']") || load();
  drawn = latest;
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  drawPrice(latest, colour);
  drawDepth(latest, colour);
}

function drawPrice({ frame, places }, colour) {
  const line = (name, series, tone) => {
    const points = [...series].sort(([a], [b]) => a - b);
    for (const [old] of points.splice(0, points.length - SECONDS_KEPT)) series.delete(old);
    // The last value holds until now.
    const last = points.at(-1);
    if (last) points.push([Math.max(last[0], frame.time_ms / 1000), last[1]]);
    return {
      name,
      mode: "lines",
      x: points.map(([second]) => new Date(second * 1000).toISOString()),
      y: points.map(([, value]) => value),
      line: { color: colour(tone), width: 1.5, shape: "hv" },
    };
  };
  const lines = [line("Last", prices, "accent"), line("VWAP", vwaps, "vwap")];
  const y = { tickformat: `,.${places.price}f` };
  plot($("#price-chart"), lines, { type: "date", tickformat: "%H:%M:%S" }, y, colour);
}

function drawDepth({ frame: { book }, places }, colour) {
  const area = (name, levels, tone) => ({
    name,
    mode: "lines",
    x: [...levels.slice(0, 1), ...levels].map((level) => Number(level.price)),
    y: levels.length ? [0, ...levels.map((level) => Number(level.total))] : [],
    line: { color: colour(tone), width: 1.5, shape: "hv" },
    fill: "tozeroy",
    fillcolor: `${colour(tone)}26`,
  });
  const areas = [area("Bids", book.bids, "buy"), area("Asks", book.asks, "sell")];
  const x = { tickformat: `,.${places.price}f`, range: nearTheMiddle(book) };
  plot($("#depth-chart"), areas, x, { rangemode: "tozero" }, colour);
}

/** The prices to show. One order far from the rest must not squeeze them into a line. */
function nearTheMiddle({ bids, asks }) {
  if (!bids.length || !asks.length) return undefined;
  const middle = (Number(bids[0].price) + Number(asks[0].price)) / 2;
  const distances = [...bids, ...asks].map(({ price }) => Math.abs(price - middle));
  const reach = 4 * distances.sort((a, b) => a - b)[distances.length >> 1];
  if (distances.at(-1) <= reach || !reach) return undefined;
  return [Math.max(middle - reach, bids.at(-1).price), Math.min(middle + reach, asks.at(-1).price)];
}

function plot(chart, traces, x, y, colour) {
  const visible = traces.some((trace) => trace.x.length);
  const grid = { gridcolor: colour("line"), zeroline: false, nticks: 6 };
  const axis = { ...grid, visible, fixedrange: true, ticklabelstandoff: 4 };
  const layout = {
    width: chart.clientWidth,
    height: chart.clientHeight,
    margin: { l: 4, r: 68, t: 4, b: 22 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", size: 11, color: colour("muted") },
    showlegend: false,
    hovermode: "x",
    xaxis: { ...axis, nticks: Math.max(4, Math.floor(chart.clientWidth / 100)), ...x },
    yaxis: { ...axis, side: "right", automargin: true, ...y },
    annotations: visible ? [] : [NOTHING],
  };
  Plotly.react(chart, traces, layout, CONFIG);
}

setInterval(draw, REDRAW_MS);
const resizing = new ResizeObserver(() => (drawn = null));
for (const chart of CHARTS) resizing.observe(chart);
