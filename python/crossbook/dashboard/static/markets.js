// Which markets there are, and which one is shown. The choice is kept in the URL's fragment.

import { $, create, write } from "./dom.js";

const GROUPS = { instruments: "Across venues", pairs: "Engine pairs" };
const picker = $("#market");
let listed = "";

const fragment = (kind, name) => `#${new URLSearchParams({ [kind]: name })}`;

/** The market that the URL names, or else the first. Its `pair` is what a ticket would trade. */
export function chosenMarket({ kinds }) {
  const asked = new URLSearchParams(location.hash.slice(1));
  const all = Object.entries(kinds).flatMap(([kind, { markets }]) =>
    markets.map((market) => ({ kind, ...market })),
  );
  const market = all.find(({ kind, name }) => asked.get(kind) === name) ?? all[0];
  if (!market) return null;
  const { kind, name } = market;
  const isSame = (pair) => (kind === "pairs" ? pair.name : `${pair.base}/${pair.quote}`) === name;
  return { kind, name, key: fragment(kind, name), pair: kinds.pairs?.markets.find(isSame) };
}

export function showMarkets({ kinds, simulated }, market) {
  // Rebuilding would close the open list, and take the focus from a link.
  if (listed !== (listed = JSON.stringify(kinds))) {
    const filled = Object.entries(kinds).filter(([, { markets }]) => markets.length);
    picker.replaceChildren(...filled.map(([kind, { markets }]) => group(kind, markets)));
    $("#pairs tbody").replaceChildren(...(kinds.pairs?.markets ?? []).map(pairRow));
    write($("#pairs-note"), kinds.pairs?.more ? `the first ${kinds.pairs.markets.length}` : "");
  }
  if (market && picker.value !== market.key) picker.value = market.key;
  for (const link of document.querySelectorAll("#pairs a")) {
    link.ariaCurrent = link.hash === market?.key;
  }
  picker.hidden = !market;
  $("#pairs").hidden = !kinds.pairs;
  $("#no-markets").hidden = Boolean(market);
  const hint = "There are no pairs yet. Add one with: crossbook pair add BTC USD";
  write($("#no-markets"), kinds.pairs ? hint : "There are no instruments yet.");
  const origin = simulated ? "Simulated prices" : kinds.instruments?.replay ? "Replay" : "";
  write($("#origin"), origin);
  $("#origin").hidden = !origin;
}

function group(kind, markets) {
  const options = markets.map(({ name }) => new Option(name, fragment(kind, name)));
  return create("optgroup", { label: GROUPS[kind] }, ...options);
}

function pairRow({ name, state, tick_size, lot_size }) {
  const link = create("a", { href: fragment("pairs", name), title: name }, name);
  const tone = state === "open" ? "muted" : "warn";
  return create(
    "tr",
    {},
    create("td", { className: "text name" }, link),
    create("td", { className: `text ${tone}` }, state.replace("_", " ")),
    create("td", {}, tick_size),
    create("td", {}, lot_size),
  );
}

picker.addEventListener("change", () => {
  location.hash = picker.value;
});
