// One ticker: its forecasts, price, record, search interest and headlines.

const KINDS = ["live", "late", "backfill", "holdout"];
const byKind = (a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind);
const atHorizon = (rows) => rows.filter((row) => row.horizon === state.horizon);

async function showTicker(ticker) {
  const isCharted = holders.has(ticker.symbol);
  showHeading(ticker);
  byId("ticker-forecasts").replaceChildren(
    ...Object.entries(ticker.forecasts).map(([days, f]) => tile(ticker, +days, f)),
  );
  byId("ticker-charts").hidden = !isCharted;
  byId("not-charted").hidden = isCharted;
  byId("not-charted").replaceChildren(
    "To stay small, this page has no charts for this ticker. ",
    element("code", null, `forecast report --chart ${ticker.symbol}`),
    " writes one that has.",
  );
  if (!isCharted) return;

  const [details] = await Promise.all([detailsOf(ticker.symbol), loadPlotly()]);
  if (ticker !== tickerInView()) return; // the reader has moved on
  showDrivers(ticker.forecasts[state.horizon], atHorizon(details.drivers));
  showTickerRecord(
    ticker,
    details.records.sort((a, b) => a.horizon - b.horizon || byKind(a, b)),
  );
  showHeadlines(details.headlines);
  await Promise.all([
    drawPrice(ticker, details.bars),
    showPast(details),
    drawInterest(details.interest, details.searches?.[0]),
  ]);
}

function showHeading(ticker) {
  byId("ticker-title").replaceChildren(ticker.symbol, " ", element("span", null, ticker.name));
  byId("ticker-facts").textContent = [
    ticker.close &&
      `Closed at ${[price(ticker.close), ticker.currency].filter(Boolean).join(" ")} on ${ticker.close_date}.`,
    ticker.earnings && `Next earnings ${[ticker.earnings, timingOf(ticker)].filter(Boolean).join(", ")}.`,
    !Object.keys(ticker.forecasts).length && "No night has forecast it yet.",
  ]
    .filter(Boolean)
    .join(" ");
  const order = chosenTickers(),
    at = order.indexOf(ticker);
  for (const [id, neighbour] of [
    ["previous", order[at - 1]],
    ["next", order[at + 1]],
  ]) {
    byId(id).hidden = !neighbour;
    if (!neighbour) continue;
    byId(id).href = linkTo(neighbour.symbol);
    byId(id).textContent = id === "next" ? `${neighbour.symbol} ›` : `‹ ${neighbour.symbol}`;
  }
}

function tile(ticker, days, forecast) {
  return element(
    "div",
    { class: days === state.horizon ? "card chosen" : "card" },
    element(
      "p",
      { class: "muted" },
      `${counted(days, "day")}, to ${forecast.target_date} `,
      ticker.stale && badge("stale", "warn"),
      " ",
      spansEarnings(ticker, forecast) && badge("earnings", "warn"),
    ),
    element("p", null, element("strong", null, priceAt(forecast, "q50")), signed(forecast.q50, 2)),
    element("p", null, `80% band ${priceAt(forecast, "q10")} to ${priceAt(forecast, "q90")}`),
    small(
      `Chance up ${share(forecast.prob_up)} · ${forecast.model}, ${forecast.kind}, from ${forecast.as_of}`,
    ),
    forecast.fallback && small(`Standing in: ${forecast.fallback}.`),
  );
}

function drawPrice(ticker, bars) {
  showChoice(
    "ranges",
    "bars",
    bars
      ? [
          [63, "3 months"],
          [126, "6 months"],
          [Infinity, "Year"],
        ]
      : [],
  );
  if (!bars) return drawNothing("price-chart", "No prices are stored for this ticker.");
  const [x, close, volume] = [bars.date, bars.close, bars.volume].map((values) => values.slice(-state.bars));
  const forecasts = Object.values(ticker.forecasts);
  const last = forecasts.at(-1)?.target_date ?? "";
  const hasVolume = volume.some(Boolean);
  const traces = [
    ...(forecasts.length ? fanTraces(forecasts, bars) : []),
    {
      x,
      y: close,
      name: "Close",
      mode: "lines",
      line: { color: colour("text"), width: 1.6 },
      text: close.map((value) => price(value)),
      hovertemplate: "%{text}",
    },
    {
      x,
      y: volume,
      name: "Volume",
      type: "bar",
      yaxis: "y2",
      marker: { color: colour("quiet", 0.7) },
      hovertemplate: "%{y:.3s}",
    },
  ];
  return draw("price-chart", hasVolume ? traces : traces.slice(0, -1), {
    showlegend: false,
    hovermode: "x unified",
    hoversubplots: "axis",
    shapes: uprightLines(
      bars.releases.filter((day) => day >= x[0] && (day <= last || day <= x.at(-1))),
      "earnings",
    ),
    xaxis: { type: "date", anchor: hasVolume ? "y2" : "y" },
    yaxis: { domain: [hasVolume ? 0.2 : 0, 1] },
    yaxis2: axis({ domain: [0, 0.15], nticks: 3, tickformat: "~s", showgrid: false }),
  });
}

function fanTraces(forecasts, bars) {
  const { as_of, last_close } = forecasts[0];
  const start = bars.close[bars.date.indexOf(as_of)] ?? last_close; // a split since then changes the basis
  const x = [as_of, ...forecasts.map((forecast) => forecast.target_date)];
  const path = (quantile) => [start, ...forecasts.map((forecast) => start * (1 + forecast[quantile]))];
  const [low, median, high] = ["q10", "q50", "q90"].map(path);
  return [
    ...bandTraces(x, path("q05"), path("q95"), "90% band", 0.1),
    ...bandTraces(x, low, high, "80% band", 0.14),
    ...bandTraces(x, path("q25"), path("q75"), "50% band", 0.2),
    {
      x,
      y: median,
      name: "Median",
      mode: "lines+markers",
      line: { color: colour("accent"), width: 1.6 },
      marker: { size: x.map((_, at) => (at ? 7 : 0)), opacity: 1, line: { width: 0 } },
      text: x.map((_, at) => `${price(median[at])} (80%: ${price(low[at])} to ${price(high[at])})`),
      hovertemplate: "%{text}",
    },
  ];
}

function showTickerRecord(ticker, records) {
  const rowOf = (row) => [
    [
      `${counted(row.horizon, "day")}, ${row.kind}`,
      small(`${row.model}, ${counted(row.n, "outcome")}`, "wrap"),
    ],
    price(row.rmse, ticker.close),
    price(row.naive_rmse, ticker.close),
    [
      element("span", { class: toneOf(row.verdict) }, fixed(ratioOf(row), 3)),
      small(row.verdict ?? "not tested", "wrap"),
    ],
    share(row.coverage_80),
  ];
  byId("ticker-record").replaceChildren(
    records.length
      ? plainTable(["Forecasts", "RMSE", "No change", "Ratio", "Band held"], records.map(rowOf))
      : emptyNote("No forecast has come due yet."),
  );
}

const SOURCES = { google: "Google Trends", file: "Imported from a file", demo: "Simulated" };

function drawInterest(interest, search) {
  byId("interest-note").textContent = !interest
    ? ""
    : `${SOURCES[search.source]}${search.keyword ? ` for “${search.keyword}”` : ""}, through ${interest.date.at(-1)}.` +
      (interest.new_scales.length
        ? " Levels do not compare across a dotted line."
        : " Only ratios mean anything.");
  if (!interest) return drawNothing("interest-chart", "No search interest is stored for this ticker.");
  const trace = {
    x: interest.date,
    y: interest.value,
    mode: "lines",
    line: { color: colour("teal"), width: 1.4 },
    fill: "tozeroy",
    fillcolor: colour("teal", 0.1),
    hovertemplate: "%{x}: %{y:.3~r}<extra></extra>",
  };
  return draw("interest-chart", [trace], {
    hovermode: "x",
    xaxis: { type: "date" },
    shapes: uprightLines(interest.new_scales, "muted"),
  });
}

function showHeadlines(headlines) {
  const item = ({ title, url, date, publisher, score }) =>
    element(
      "li",
      null,
      /^https?:\/\//i.test(url ?? "")
        ? element("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, title)
        : title,
      small([date, publisher, score != null && `sentiment ${fixed(score, 2)}`].filter(Boolean).join(" · ")),
    );
  byId("headlines").replaceChildren(
    headlines.length
      ? element("ul", { class: "headlines" }, headlines.map(item))
      : emptyNote("No headlines are stored for this ticker."),
  );
}
