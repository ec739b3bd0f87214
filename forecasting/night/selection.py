"""Which tickers a run is about, and which of them can be forecast."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import date

from sqlalchemy import Engine

from forecasting.core.calendars import get_calendar
from forecasting.core.editions import EVENING, MORNING, cutoffs
from forecasting.core.errors import ForecastError, Problem, UsageError
from forecasting.core.run import Run
from forecasting.core.settings import Settings
from forecasting.core.symbols import clean_symbol
from forecasting.db import tickers
from forecasting.db.models import outside_names
from forecasting.db.tickers import Ticker
from forecasting.inputs.prices import fetch_log
from forecasting.inputs.prices import store as prices
from forecasting.inputs.prices.saving import days_behind
from forecasting.inputs.series.store import stored_names
from forecasting.models.registry import check_models

FEWEST_BARS = 250
STOPPED_AFTER_DAYS = 10


def check_call(
    settings: Settings, engine: Engine, symbols: Sequence[str] | None
) -> tuple[list[Ticker], list[Ticker]]:
    """The watchlist and the part of it asked for, both in pool order. Refuses a wrong model or symbol."""
    with engine.connect() as connection:
        if imported := sorted(outside_names(connection) & set(settings.models)):
            raise UsageError(f"{imported[0]} is the name of imported forecasts, so the job cannot run it")
        check_models(settings.models, settings, stored_names(connection))
        watchlist = sorted(
            tickers.watchlist(connection), key=lambda ticker: pool_rank(ticker.symbol, settings.seed)
        )
    if not watchlist:
        raise ForecastError(
            "The watchlist is empty: try `forecast add AAPL` or `forecast import prices FILE`"
        )
    if not symbols:
        return watchlist, watchlist
    wanted = {clean_symbol(symbol) for symbol in symbols}
    if unknown := sorted(wanted - {ticker.symbol for ticker in watchlist}):
        raise UsageError(
            f"Not on the watchlist: {', '.join(unknown)}. Add it with `forecast add {unknown[0]}`"
        )
    return watchlist, [ticker for ticker in watchlist if ticker.symbol in wanted]


def pool_rank(symbol: str, seed: int) -> bytes:
    """A seeded shuffle in which a ticker's place does not depend on the others."""
    return hashlib.sha256(f"{seed} {symbol}".encode()).digest()


def has_morning(calendar: str, settings: Settings) -> bool:
    """The market shuts for long enough, night after night. Crypto, currencies and futures do not."""
    days = get_calendar(calendar).between(date(2025, 1, 1), date(2025, 12, 31))
    later = cutoffs(calendar, days, MORNING, settings) > cutoffs(calendar, days, EVENING, settings)
    return bool(later.mean() > 0.5)


def with_a_morning(chosen: Sequence[Ticker], settings: Settings) -> list[Ticker]:
    markets = {name for name in {ticker.calendar for ticker in chosen} if has_morning(name, settings)}
    return [ticker for ticker in chosen if ticker.calendar in markets]


def forecastable(run: Run, chosen: Sequence[Ticker], offline: bool) -> list[Ticker]:
    """Those with enough history that still trade. The rest, and old data, get a warning."""
    with run.engine.connect() as connection:
        symbols = [ticker.symbol for ticker in chosen]
        spans, bars = prices.spans(connection, symbols), prices.count_bars(connection, symbols, FEWEST_BARS)
        unfetched = {symbol for symbol, state in fetch_log.load(connection).items() if state.files_only}
    ready, warnings = [], []
    for ticker in chosen:
        usable, warning = _assess(
            run, ticker, spans.get(ticker.symbol), bars[ticker.symbol], offline or ticker.symbol in unfetched
        )
        if usable:
            ready.append(ticker)
        if warning:
            warnings.append(Problem(ticker.symbol, "check", "warning", warning))
    run.report([*warnings, *_guessed_calendars(run, {ticker.calendar for ticker in ready})])
    return ready


def _guessed_calendars(run: Run, names: set[str]) -> Iterator[Problem]:
    for calendar in map(get_calendar, sorted(names)):
        last_target = calendar.after(run.now.date(), max(run.settings.horizons))
        if calendar.holidays_through is not None and last_target > calendar.holidays_through:
            message = (
                f"The holidays of {calendar.name} are known through {calendar.holidays_through}. Later "
                "target dates allow only for those on fixed dates: upgrade the exchange_calendars package"
            )
            yield Problem(None, "check", "warning", message)


def _assess(
    run: Run, ticker: Ticker, span: prices.Span | None, bars: int, offline: bool
) -> tuple[bool, str | None]:
    if span is None or bars < FEWEST_BARS:
        return False, f"Skipped: it has {bars} days of prices, and a forecast needs {FEWEST_BARS}"
    missing = days_behind(run, ticker, span.last)
    if missing > STOPPED_AFTER_DAYS and not offline:
        remedy = "`forecast run --offline` forecasts from there"
        return False, f"Skipped: no price since {span.last}. It may have stopped trading; {remedy}"
    if missing and offline:  # otherwise the fetch has said so
        days = "1 trading day" if missing == 1 else f"{missing} trading days"
        return True, f"Prices end on {span.last}, {days} ago; the forecast starts from there"
    return True, None
