// The market and the models: risk against return, training curves and the two heatmaps.

const MOST_LABELLED = 30;

async function showContext() {
  await loadPlotly();
  const inputs = overview.input_correlations;
  byId("inputs-note").textContent = inputs
    ? `The inputs that go most with the next day’s move, over up to three years of ${inputs.sample.join(", ")}.`
    : "";
  await Promise.all([
    drawRisk(overview.risk),
    drawCurves(overview.curves),
    drawHeatmap(
      "tickers-chart",
      overview.ticker_correlations,
      "It takes two tickers with two months of prices.",
    ),
    drawHeatmap("inputs-chart", inputs, "It takes a ticker with two months of prices."),
  ]);
}

async function drawRisk(rows) {
  if (!rows.length) return drawNothing("risk-chart", "It takes a ticker with two months of prices.");
  const chart = await draw(
    "risk-chart",
    [
      {
        x: rows.map((row) => row.risk),
        y: rows.map((row) => row.gain),
        text: rows.map((row) => asLabel(row.symbol)),
        customdata: rows.map((row) => row.days),
        mode: rows.length > MOST_LABELLED ? "markers" : "markers+text",
        textposition: "top center",
        cliponaxis: false,
        marker: { color: colour("accent", 0.7), size: rows.length > MOST_LABELLED ? 6 : 9 },
        hovertemplate:
          "<b>%{text}</b><br>return %{y:+.1%} in %{customdata} days<br>volatility %{x:.1%}<extra></extra>",
      },
    ],
    {
      margin: { l: 8, r: 20, t: 20, b: 8 },
      xaxis: {
        title: { text: "Volatility, at a yearly rate" },
        tickformat: ".1~%",
        hoverformat: "",
        showgrid: true,
      },
      yaxis: {
        title: { text: "Total return" },
        tickformat: ".1~%",
        zeroline: true,
        zerolinecolor: colour("quiet"),
      },
    },
  );
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points }) => (location.hash = linkTo(rows[points[0].pointIndex].symbol)));
}

function drawCurves(versions) {
  // Models that differ only in their further inputs share one price network, and so one curve.
  const networks = new Map();
  for (const version of versions) {
    const key = JSON.stringify(version.curve);
    networks.set(key, [...(networks.get(key) ?? []), version]);
  }
  const groups = [...networks.values()];
  byId("curves-note").textContent = groups
    .map((same) => {
      const { tickers, trained_through, backfill } = same[0];
      return (
        `${same.map((version) => version.model).join(", ")}: ${same.length > 1 ? "one shared network, " : ""}` +
        `trained on ${counted(tickers, "ticker")} through ${trained_through}${backfill ? ", in a backfill" : ""}.`
      );
    })
    .join(" ");
  if (!groups.length) return drawNothing("curves-chart", "No network has been trained.");
  const traces = groups.flatMap(([{ model, curve }], at) =>
    ["training", "validation"].map((part) => ({
      x: curve.step,
      y: curve[part],
      name: groups.length > 1 ? `${model} ${part}` : capital(part),
      mode: "lines",
      line: { color: nthColour(at), width: 2, dash: part === "training" ? "dot" : "solid" },
      hovertemplate: "%{y:.4f}",
    })),
  );
  return draw("curves-chart", traces, {
    hovermode: "x unified",
    xaxis: { title: { text: "Step" }, hoverformat: "d" },
    yaxis: { title: { text: "Scaled pinball loss" } },
  });
}

function drawHeatmap(id, matrix, whenMissing) {
  if (!matrix) return drawNothing(id, whenMissing);
  const names = matrix.names.map(asLabel);
  const isNarrow = byId(id).clientWidth < 450;
  const ticks = {
    type: "category",
    dtick: 1,
    showgrid: false,
    ticks: "",
    tickfont: { size: names.length > 15 ? 10 : 12 },
  };
  return draw(
    id,
    [
      {
        type: "heatmap",
        x: names,
        y: names,
        z: matrix.values,
        zmin: -1,
        zmax: 1,
        xgap: 1,
        ygap: 1,
        hoverongaps: false,
        colorscale: [
          [0, colour("earnings")],
          [0.5, colour("wash")],
          [1, colour("accent")],
        ],
        showscale: !isNarrow,
        colorbar: { thickness: 8, outlinewidth: 0, len: 0.6, tickvals: [-1, 0, 1] },
        texttemplate: byId(id).clientWidth / names.length > 40 ? "%{z:.2f}" : "",
        hovertemplate: "%{y} and %{x}: %{z:.2f}<extra></extra>",
      },
    ],
    {
      xaxis: {
        ...ticks,
        tickangle: names.length > 6 ? -90 : 0,
        showticklabels: !isNarrow || names.length <= 15,
      },
      yaxis: { ...ticks, autorange: "reversed" },
    },
  );
}
