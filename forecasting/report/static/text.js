// Elements and wording. Strings only ever become text nodes, so users' text cannot turn into markup.

function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (typeof value === "function") made[name] = value;
    else if (value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

const small = (text, style) => element("small", { class: style }, text);
const badge = (text, tone, title) => element("span", { class: `badge ${tone}`, title }, text);
const emptyNote = (...text) => element("p", { class: "empty" }, ...text);

function plainTable(headings, rows) {
  const cell = (content, at) => element(at ? "td" : "th", null, content);
  return element(
    "table",
    { class: "plain" },
    element(
      "thead",
      null,
      element(
        "tr",
        null,
        headings.map((heading) => element("th", null, heading)),
      ),
    ),
    element(
      "tbody",
      null,
      rows.map((row) => element("tr", null, row.map(cell))),
    ),
  );
}

/** A row of buttons that set `state[name]`. `options` are [value, label] pairs. */
function showChoice(id, name, options, chosen = state[name]) {
  const hadFocus = byId(id).contains(document.activeElement);
  byId(id).replaceChildren(
    ...options.map(([value, label]) =>
      element(
        "button",
        { "aria-pressed": value === chosen, onclick: () => choose({ [name]: value }) },
        label,
      ),
    ),
  );
  if (hadFocus) byId(id).querySelector("[aria-pressed=true]")?.focus();
}

const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits));
const share = (value, digits = 0) => (value == null ? "–" : `${(100 * value).toFixed(digits)}%`);
const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const toneOf = (verdict) => ({ better: "good", worse: "bad" })[verdict];
const linkTo = (symbol) => `#ticker/${encodeURIComponent(symbol)}`;
const ratioOf = ({ rmse, naive_rmse }) => (naive_rmse ? rmse / naive_rmse : null);

function signed(value, digits = 1) {
  const size = share(Math.abs(value), digits);
  return parseFloat(size) === 0 ? size : (value < 0 ? "−" : "+") + size;
}

/** With the decimals that suit a price of size `like`: a currency pair or a penny stock needs more than two. */
function price(value, like = value) {
  if (value == null) return "–";
  const digits = like >= 10 || !like ? 2 : Math.min(12, Math.max(4, 3 - Math.floor(Math.log10(like))));
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const priceAt = (forecast, quantile) =>
  price(forecast.last_close * (1 + forecast[quantile]), forecast.last_close);
const timingOf = (ticker) => ticker.timing?.replace("_", " ");

/** The next release moves the price by the forecast's target date. */
function spansEarnings(ticker, forecast) {
  if (!ticker.earnings || !forecast) return false;
  return ticker.timing === "after_close"
    ? ticker.earnings < forecast.target_date
    : ticker.earnings <= forecast.target_date;
}
