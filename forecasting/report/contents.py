"""What goes on the page, within its limits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from forecasting.core.settings import Settings
from forecasting.db import tickers
from forecasting.db.health import INDEPENDENT_TICKERS
from forecasting.db.models import ModelFacts, registered
from forecasting.inputs.registry import PRICE, get_input
from forecasting.models.summaries import summary_of
from forecasting.report import book_queries, correlations, news_queries, queries, ticker_queries
from forecasting.report.details import YEAR, pack_details
from forecasting.report.packing import decimals_for, pack, short
from forecasting.report.queries import Rows
from forecasting.report.status import Status
from forecasting.report.ticker_queries import Shown

MOST_LISTED = 10_000
MOST_CHARTED = 500
MOST_HORIZONS = 5
MOST_DATA_BYTES = 7_000_000
"""Plotly and the page itself take under 3 MB more."""


@dataclass(frozen=True)
class Contents:
    horizons: list[int]
    horizons_left_out: list[int]
    listed: int
    books: int
    models: dict[str, str]
    """A line on each model that the page mentions."""
    overview: str
    """Packed, as are the details."""
    details: dict[str, str]


def gather(connection: Connection, settings: Settings, status: Status, wanted: Sequence[str]) -> Contents:
    with queries.beside(connection, news_queries.breaches, news_queries.changes) as news:
        return _gather(connection, settings, status, wanted, news)


def _gather(
    connection: Connection, settings: Settings, status: Status, wanted: Sequence[str], news: Iterator[Rows]
) -> Contents:
    watched = queries.watched(connection, MOST_LISTED)
    latest = queries.recommended(connection, [row["symbol"] for row in watched])
    in_use = sorted(
        {row["horizon"] for row in latest} or queries.horizons_scored(connection) or settings.horizons
    )
    horizons = [
        in_use[at] for at in np.unique(np.linspace(0, len(in_use) - 1, MOST_HORIZONS).round().astype(int))
    ]
    listed = _listed(watched, [row for row in latest if row["horizon"] in horizons], status)
    stored = {ticker.symbol: ticker for ticker in tickers.watchlist(connection)}
    charted = sorted(listed, key=lambda row: (row["symbol"] not in wanted, -_strength(row)))[:MOST_CHARTED]
    symbols = [row["symbol"] for row in charted]

    def on_page(rows: Rows) -> Rows:
        return [short(row) for row in rows if row["horizon"] in horizons]

    scoreboard, comparisons = (
        on_page(queries.scoreboard(connection)),
        on_page(queries.comparisons(connection)),
    )
    models = _mentioned(connection, scoreboard, listed)
    inputs = {name: get_input(name) for model in models for name in model.inputs}
    summaries = {model.name: summary_of(model) for model in models}
    books = book_queries.books(connection, horizons)

    bars = ticker_queries.bars(connection, symbols, YEAR)
    returns = correlations.daily_returns(bars)
    sample = sorted(symbols)[:: max(1, len(symbols) // correlations.SAMPLED_TICKERS)][
        : correlations.SAMPLED_TICKERS
    ]
    overview = pack(
        {
            "horizons": horizons,
            "tickers": listed,
            "models": summaries,
            "baselines": [model.name for model in models if model.is_baseline],
            "inputs": {name: each.label for name, each in inputs.items() if name != PRICE},
            "after_the_close": [
                model.name for model in models if any(inputs[name].follows_the_close for name in model.inputs)
            ],
            "independent_tickers": INDEPENDENT_TICKERS,
            "breaches": on_page(next(news)),
            "changes": on_page(next(news)),
            "books": books,
            "scoreboard": scoreboard,
            "comparisons": comparisons,
            "months": on_page(queries.months(connection)),
            "curves": queries.training_curves(connection),
            "risk": correlations.risk_and_return(returns),
            "ticker_correlations": correlations.of_tickers(returns, bars),
            "input_correlations": correlations.of_inputs(
                connection, [stored[name] for name in sample], inputs, settings
            ),
        }
    )
    details, room = {}, MOST_DATA_BYTES - len(overview)
    shown = _shown(charted, scoreboard)
    for symbol, packed in pack_details(connection, [stored[name] for name in symbols], shown, bars):
        if (room := room - len(packed)) < 0:
            break
        details[symbol] = packed
    return Contents(
        horizons=horizons,
        horizons_left_out=[horizon for horizon in in_use if horizon not in horizons],
        listed=len(listed),
        books=len(books),
        models=summaries,
        overview=overview,
        details=details,
    )


def _listed(watched: Rows, latest: Rows, status: Status) -> Rows:
    forecasts: dict[str, dict[int, Any]] = defaultdict(dict)
    for row in latest:
        forecasts[row["symbol"]][row["horizon"]] = short(row, without=["symbol", "horizon"])
    stale = {ticker.symbol for ticker in status.stale}
    return [
        short(row)
        | {
            "decimals": decimals_for(row["close"]),
            "stale": row["symbol"] in stale,
            "forecasts": forecasts[row["symbol"]],
        }
        for row in watched
    ]


def _mentioned(connection: Connection, scoreboard: Rows, listed: Rows) -> list[ModelFacts]:
    """The models that have a record or serve a ticker, the first choice first."""
    names = {row["model"] for row in scoreboard}
    names |= {row["model"] for ticker in listed for row in ticker["forecasts"].values()}
    models = (model for model in registered(connection).values() if model.name in names)
    return sorted(models, key=lambda model: (model.rank, model.name))


def _strength(ticker: dict[str, Any]) -> float:
    """As in expected_moves, at the horizon where it is largest."""
    bands = [row for row in ticker["forecasts"].values() if row["q90"] > row["q10"]]
    return max((abs(row["q50"]) / (row["q90"] - row["q10"]) for row in bands), default=-1)


def _shown(charted: Rows, scoreboard: Rows) -> list[Shown]:
    """The recommended model; for a ticker that no night has forecast, the first choice with a record."""
    first_choice = {
        row["horizon"]: row for row in reversed(scoreboard) if row["coverage_80"] is not None or not row["n"]
    }
    return [
        Shown(ticker["symbol"], horizon, row["model"])
        for ticker in charted
        for horizon, row in (first_choice | ticker["forecasts"]).items()
    ]
