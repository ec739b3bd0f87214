"""The record of past forecasts, kept as running sums so that neither scoring nor reading scans it."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    false,
    text,
)

from forecasting.db.tables.base import LABEL, POOLED, Instant, column, label_column, metadata, symbol_column

_COUNTS = {
    "n": "Forecasts scored.",
    "n_unscored": "Forecasts that came due and could not be scored.",
    "n_hindsight": "Scored ones that used something not known on their night.",
    "n_below_q01": "Outcomes below q01.",
    "n_below_q05": "Outcomes below q05.",
    "n_below_q10": "Outcomes below q10.",
    "n_above_q90": "Outcomes above q90.",
    "n_above_q95": "Outcomes above q95.",
    "n_above_q99": "Outcomes above q99.",
    "n_up": "Outcomes that were gains.",
    "n_calls": "Forecasts that leaned one way, on a price that moved.",
    "n_hits": "Those that leaned the right way.",
}
_SUMS = {
    "price": "Sum of actual closes.",
    "squared_price": "Sum of their squares.",
    "squared_error": "Sum of squared errors in price units.",
    "naive_squared_error": "The same for 'no change'.",
    "absolute_error": "Sum of absolute errors in price units.",
    "naive_absolute_error": "The same for 'no change'.",
    "relative_error": "Sum of absolute errors over the actual close.",
    "naive_relative_error": "The same for 'no change'.",
    "squared_return_error": "Sum of squared errors of the total return.",
    "naive_squared_return_error": "The same for 'no change'.",
    "pinball": "Sum of pinball losses of the log return.",
    "brier": "Sum of squared errors of prob_up.",
    "width_80": "Sum of the 80% bands' widths, as returns.",
    "width_90": "Sum of the 90% bands' widths, as returns.",
}


def _record(**options: Any) -> list[Column[Any]]:
    return [
        column("horizon", SmallInteger, "Trading days ahead.", **options),
        column("kind", Text, "live, late, backfill or holdout.", **options),
        column("label", Text, LABEL, **options),
    ]


def _series() -> list[Column[Any]]:
    return [
        column("symbol", Text, f"The ticker, or {POOLED} for all tickers together.", primary_key=True),
        column("model", Text, "The model that is judged.", primary_key=True),
        *_record(primary_key=True),
    ]


def _sums() -> list[Column[Any]]:
    return [
        *(column(name, Integer, comment) for name, comment in _COUNTS.items()),
        *(column(name, Double, comment) for name, comment in _SUMS.items()),
        column("n_point", Integer, "Scored ones that had no band.", server_default="0"),
    ]


def _span(**options: Any) -> list[Column[Any]]:
    return [
        symbol_column(**options),
        column("target_date", Date, "The day whose close is forecast.", **options),
        column("as_of", Date, "The day that it is forecast from.", **options),
        *_record(**options),
        column("models", ARRAY(Text), "The models whose forecasts are meant."),
    ]


scoring_queue = Table(
    "scoring_queue",
    metadata,
    *_span(),
    column("at_once", Boolean, "Waits for no price: it is overdue, or was restated.", server_default=false()),
    Index(None, "symbol"),  # one batch of tickers
    comment="Forecasts that wait for their outcome. A trigger on predictions fills it.",
)

scoring_restatements = Table(
    "scoring_restatements",
    metadata,
    symbol_column(),
    column("from_date", Date, "Its first bar that changed."),
    comment="Price changes that scoring has yet to look at. Triggers on prices fill it.",
)

scoring_rebuilds = Table(
    "scoring_rebuilds",
    metadata,
    *_record()[1:],
    comment="Records to score afresh, because predictions were changed, or scored ones deleted.",
)

scored_outcomes = Table(
    "scored_outcomes",
    metadata,
    *_span(primary_key=True),
    column("growth", Double, "One plus the total return; empty if it could not be scored.", nullable=True),
    column("base_close", Double, "The close on as_of, when it was scored.", nullable=True),
    comment="What went into the sums, so that a restated outcome can be taken out again.",
)

score_sums = Table(
    "score_sums",
    metadata,
    *_series(),
    column("turbulent", Boolean, "As in predictions; false for holdout rows.", primary_key=True),
    *_sums(),
    comment="Running sums behind metrics, scoreboard and scoreboard_by_regime.",
)

monthly_sums = Table(
    "monthly_sums",
    metadata,
    *_series(),
    column("month", Date, "The first day of the month of as_of.", primary_key=True),
    *_sums(),
    comment="Running sums behind scoreboard_by_month.",
)

tail_sums = Table(
    "tail_sums",
    metadata,
    symbol_column(primary_key=True),
    *_series()[1:],
    column("year", SmallInteger, "The year of as_of.", primary_key=True),
    column(
        "days",
        Numeric,
        "A digit for each day, 1 January last: 1 below q01, 2 below q05, 3 inside, 4 above q95, 5 above q99, "
        "0 not scored.",
    ),
    *(
        column(f"{tail}_{name}", kind, comment)
        for tail in ("lower", "upper")
        for name, kind, comment in (
            ("n", Integer, "Outcomes in the two sums of this tail."),
            ("ratios", Double, "Sum of the expected shortfall shown over that forecast."),
            ("excesses", Double, "Sum of the excess over the 97.5% VaR, over the excess expected."),
        )
    ),
    comment="Running sums behind tail_tests.",
)

paired_tests = Table(
    "paired_tests",
    metadata,
    *_series(),
    column("versus", Text, "The model that it is compared with, or 'no change'.", primary_key=True),
    column("input", Text, "The input that sets the two apart; empty text if none.", primary_key=True),
    column("n", BigInteger, "Pairs of forecasts scored."),
    column("n_hindsight", BigInteger, "Those in which the model used something not known on its night."),
    column("tickers", Integer, "Tickers with such pairs."),
    column("loss", Double, "Sum of the model's losses."),
    column("versus_loss", Double, "Sum of the other's losses."),
    column("first_period", Integer, "The first period with a pair, counted from 1970."),
    column("last_period", Integer, "The last such period."),
    column("blocks", LargeBinary, "Pairs and summed gains by block and by recent period, as float64."),
    column("margin", Double, "Half the 95% interval of the mean gain; empty if too early.", nullable=True),
    column("p_value", Double, "Two-sided, for this row alone; empty if too early.", nullable=True),
    column("benched", Boolean, "The model was found clearly worse, and has not recovered."),
    Index("paired_tests_benched", "model", "horizon", "symbol", postgresql_where=text("benched")),
    comment="The state and result of each test behind comparisons, input_value and recommended.",
)

ticker_nights = Table(
    "ticker_nights",
    metadata,
    symbol_column(primary_key=True),
    column("as_of", Date, "The last trading day whose close was used.", primary_key=True),
    column("known_from", Instant, "When the first forecast from that day was written."),
    column("known_until", Instant, "When one from a later day was; infinity until then."),
    column("stale_at", Instant, "The next trading day's close; empty until scoring ran.", nullable=True),
    label_column(primary_key=True),
    PrimaryKeyConstraint("symbol", "label", "as_of"),
    Index(None, "symbol", "known_until"),  # the forecasts that stood at a moment
    Index("ticker_nights_undated", "symbol", postgresql_where=text("stale_at IS NULL")),
    comment="One row per ticker, label and night with live or late forecasts. A trigger fills it.",
)
