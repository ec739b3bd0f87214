// Which view is shown. The address holds it, so that links and the back button work.

const VIEWS = { forecasts: showTable, ticker: showTicker, record: showRecord, context: showContext };
const tickersBySymbol = new Map(overview.tickers.map((ticker) => [ticker.symbol, ticker]));

function tickerInView() {
  const symbol = new URLSearchParams(location.hash.replace("#ticker/", "symbol=")).get("symbol");
  return tickersBySymbol.get(symbol);
}

async function show() {
  const ticker = tickerInView();
  const view = ticker
    ? "ticker"
    : (["record", "context"].find((name) => location.hash === `#${name}`) ?? "forecasts");
  document.body.ariaBusy = "true";
  for (const name of Object.keys(VIEWS)) byId(`${name}-view`).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${ticker ? "forecasts" : view}`;
  showChoice(
    "horizons",
    "horizon",
    view === "context" ? [] : overview.horizons.map((days) => [days, counted(days, "day")]),
  );
  await VIEWS[view](ticker);
  document.body.ariaBusy = "false";
}

function choose(change) {
  Object.assign(state, change);
  show();
}

/** A page cannot know of later nights, so it says when it has been left lying. */
function warnIfOld() {
  const days = Math.floor((Date.now() - Date.parse(document.body.dataset.written)) / DAY);
  byId("old-page").hidden = days < 1;
  byId("old-page").textContent =
    `This page was written ${counted(days, "day")} ago. Markets may have closed again since.`;
}

let drawnWidth = innerWidth,
  resizing,
  tableScroll = 0;
addEventListener("hashchange", () => {
  if (!byId("forecasts-view").hidden) tableScroll = scrollY;
  show();
  scrollTo(0, byId("forecasts-view").hidden ? 0 : tableScroll);
});
addEventListener("resize", () => {
  if (innerWidth === drawnWidth) return; // phones change their height while scrolling
  drawnWidth = innerWidth;
  clearTimeout(resizing);
  resizing = setTimeout(show, 100);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
document.addEventListener("visibilitychange", warnIfOld);

warnIfOld();
prepareTable();
await show();
