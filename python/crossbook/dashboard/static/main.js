// Asks the server what it has, and hands each answer to the panels.

import { call } from "./api.js";
import { resetCharts, showCharts } from "./charts.js";
import { Places } from "./decimals.js";
import { $ } from "./dom.js";
import { showFeeds } from "./feeds.js";
import { onPriceChosen, showLadder } from "./ladder.js";
import { askForToken, onToken, stopAsking } from "./login.js";
import { chosenMarket, showMarkets } from "./markets.js";
import "./orders.js";
import { poll } from "./poll.js";
import { quoteMarket } from "./quote.js";
import * as status from "./status.js";
import { showSummary } from "./summary.js";
import { showTape } from "./tape.js";
import { setPrice, ticketFor } from "./ticket.js";

const NOTHING = {
  book: { bids: [], asks: [] },
  trades: [],
  vwap: { window: "200", count: 0, complete: true },
  state: "–",
};

let server = null;
let market = null;
let places = new Places();

const refreshMarkets = poll({ everyMs: 2000, ask: () => call("markets"), show: showServer, fail });
const refreshFrame = poll({
  everyMs: 250,
  ask: () => market && call("frame", { query: { kind: market.kind, name: market.name } }),
  show: showFrame,
  fail,
});

function showServer(answer) {
  server = answer;
  stopAsking();
  const previous = market;
  market = chosenMarket(server);
  showMarkets(server, market);
  const canTrade = Boolean(server.private && server.kinds.pairs?.trading);
  ticketFor(canTrade ? market?.pair : null);
  $("#orders").hidden = !canTrade;
  document.body.classList.toggle("trading", !$("#ticket").hidden);
  $("main").hidden = !market;
  if (!market) status.waiting("No markets");
  if (market?.key !== previous?.key) changeMarket();
}

function changeMarket() {
  places = new Places();
  if (market) status.waiting("Connecting");
  document.title = market ? `${market.name} · crossbook` : "crossbook";
  document.body.classList.toggle("one-venue", market?.kind === "pairs");
  showFigures(NOTHING);
  resetCharts();
  quoteMarket(market, places);
  refreshFrame();
}

function showFrame(frame) {
  const { book, trades, feeds, state } = frame;
  places.cover([...book.bids, ...book.asks, ...trades]);
  showFigures(frame);
  showCharts(frame, places);
  if (feeds) status.answered(feeds.some((feed) => feed.state === "live") ? "" : "No venue is live");
  else status.answered(state === "open" ? "" : `Live, ${state.replace("_", " ")}`);
}

function showFigures(frame) {
  for (const show of [showSummary, showLadder, showTape, showFeeds]) show(frame, places);
}

function fail(error) {
  if (error.status !== 401) return status.failed(error);
  server = market = null;
  for (const part of ["main", "#market", "#no-markets"]) $(part).hidden = true;
  status.waiting("Locked");
  askForToken();
}

addEventListener("hashchange", () => server && showServer(server));
onToken(refreshMarkets);
onPriceChosen(setPrice);
