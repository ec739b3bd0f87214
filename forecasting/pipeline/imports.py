"""Importing users' files, each wholly or not at all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DataError, IntegrityError

from forecasting.calendars import TradingCalendar, get_calendar
from forecasting.errors import ForecastError, Problem, describe
from forecasting.pipeline.earnings import save_earnings
from forecasting.pipeline.news_intake import save_headlines
from forecasting.pipeline.prices import save_bars
from forecasting.pipeline.run import Run
from forecasting.pipeline.saved import Saved
from forecasting.pipeline.scoring import score_due
from forecasting.pipeline.trends import save_series
from forecasting.sources.files import earnings, headlines, prices, trends
from forecasting.sources.files.options import ReadOptions
from forecasting.sources.files.table import Remarks
from forecasting.sources.markets import calendar_for
from forecasting.store import tickers
from forecasting.store.tickers import Ticker

SOURCE = "file"
_STEP = "import"


@dataclass(frozen=True)
class Imported:
    path: Path
    symbols: Sequence[str] = ()
    """Empty if the file failed."""
    saved: Saved = field(default_factory=Saved)
    joined: Sequence[Ticker] = ()
    """The tickers that the file put on the watchlist."""


@dataclass
class _Watchlist:
    """The stored tickers, and the changes that one file makes to them."""

    run: Run
    stored: Mapping[str, Ticker]
    calendar: str | None
    written: dict[str, Ticker] = field(default_factory=dict)

    def ticker(self, symbol: str) -> Ticker:
        ticker = self.stored.get(symbol) or Ticker(symbol, calendar_for(symbol))
        return replace(ticker, calendar=self.calendar) if self.calendar else ticker

    def calendar_of(self, symbol: str) -> TradingCalendar:
        return get_calendar(self.ticker(symbol).calendar)

    def terms_of(self, symbol: str) -> list[str]:
        ticker = self.ticker(symbol)
        return [term for term in (ticker.keyword, symbol, symbol.partition(".")[0], ticker.name) if term]

    def join(self, connection: Connection, symbol: str) -> Ticker:
        """A ticker that was removed stays removed."""
        ticker = self.ticker(symbol)
        if symbol not in self.stored:
            tickers.add_missing(connection, [ticker], self.run.now)
        elif ticker != self.stored[symbol]:
            tickers.change(connection, symbol, calendar=ticker.calendar)
        self.written[symbol] = ticker
        return ticker


_Result = tuple[Iterable[str], Saved, Remarks]
_Importer = Callable[[Run, Connection, Path, ReadOptions, _Watchlist], _Result]


def import_files(
    run: Run, kind: str, paths: Sequence[Path], options: ReadOptions, calendar: str | None = None
) -> list[Imported]:
    """Import prices, trends, earnings or headlines. A file that fails is reported, and the rest go on."""
    with run.engine.connect() as connection:
        stored = {ticker.symbol: ticker for ticker in tickers.watchlist(connection, with_removed=True)}
    options = replace(options, may_rename=len(paths) == 1)
    results = []
    with run.timing(_STEP):
        for path in run.track(paths, f"Importing {kind}") if len(paths) > 1 else paths:
            watchlist = _Watchlist(run, stored, calendar)
            try:
                result = _import_file(run, _IMPORTERS[kind], path, options, watchlist)
                stored |= watchlist.written
            except (ForecastError, DataError, IntegrityError, ValueError) as error:
                problem = Problem(
                    options.symbol, _STEP, "error", f"{path} was not imported: {describe(error)}"
                )
                result = Imported(path, saved=Saved(problems=[problem]))
            if result.saved.problems:
                run.report(result.saved.problems)
            results.append(result)
    if kind == "prices" and any(result.saved.added or result.saved.changed for result in results):
        with run.timing("score"):
            score_due(run)
    return results


def _import_file(
    run: Run, importer: _Importer, path: Path, options: ReadOptions, watchlist: _Watchlist
) -> Imported:
    with run.engine.begin() as connection:
        found, saved, remarks = importer(run, connection, path, options, watchlist)
        faults = [problem for problem in saved.problems if problem.severity == "error"]
        if faults or not saved.added + saved.changed + saved.unchanged:
            cause = next((f"{one.symbol}: {one.message}" for one in faults or saved.problems), "")
            raise ForecastError(cause if faults else f"no row can be used. {cause}")
    symbols = list(found)
    about = symbols[0] if len(symbols) == 1 else None
    problems = [Problem(about, _STEP, severity, f"{path.name}: {note}") for severity, note in remarks.notes]
    problems += [
        Problem(
            symbol, _STEP, "info", f"was removed from the watchlist: `forecast add {symbol}` brings it back"
        )
        for symbol, ticker in watchlist.written.items()
        if not ticker.active
    ]
    joined = [ticker for symbol, ticker in watchlist.written.items() if symbol not in watchlist.stored]
    return Imported(path, symbols, Saved(rejected=remarks.rejected, problems=problems) + saved, joined)


def _prices(
    run: Run, connection: Connection, path: Path, options: ReadOptions, watchlist: _Watchlist
) -> _Result:
    found, remarks = prices.read_prices(path, options, watchlist.calendar_of)
    saved = Saved()
    for symbol in run.track(found, path.name) if len(found) >= 50 else found:
        saved += save_bars(run, connection, watchlist.join(connection, symbol), found[symbol], SOURCE)
    return found, saved, remarks


def _trends(
    run: Run, connection: Connection, path: Path, options: ReadOptions, watchlist: _Watchlist
) -> _Result:
    found, remarks = trends.read_trends(path, options, watchlist.terms_of)
    saved = Saved()
    for symbol, series in found.items():
        saved += save_series(
            run, connection, watchlist.join(connection, symbol), series.windows, SOURCE, series.term
        )
    return found, saved, remarks


def _earnings(
    run: Run, connection: Connection, path: Path, options: ReadOptions, watchlist: _Watchlist
) -> _Result:
    rows, remarks = earnings.read_earnings(path, options, watchlist.calendar_of)
    symbols = list(rows["symbol"].unique())
    if len(symbols) == 1:
        watchlist.join(connection, symbols[0])
    elif others := sum(symbol not in watchlist.stored for symbol in symbols):
        # A whole market's calendar must not have thousands of tickers fetched every night.
        note = (
            f"{others:,} of its symbols are not on the watchlist; their dates are kept for when you add them"
        )
        remarks.notes.append(("info", note))
    return symbols, save_earnings(run, connection, rows, SOURCE), remarks


def _headlines(
    run: Run, connection: Connection, path: Path, options: ReadOptions, watchlist: _Watchlist
) -> _Result:
    rows, remarks = headlines.read_headlines(path, options)
    symbols = [watchlist.join(connection, symbol).symbol for symbol in rows["symbol"].unique()]
    return symbols, save_headlines(run, connection, rows, SOURCE), remarks


_IMPORTERS: dict[str, _Importer] = {
    "prices": _prices,
    "trends": _trends,
    "earnings": _earnings,
    "headlines": _headlines,
}
ROLES = {
    "prices": prices.VOCABULARY,
    "trends": trends.VOCABULARY,
    "earnings": earnings.VOCABULARY,
    "headlines": headlines.VOCABULARY,
}
"""What `--column` may name, for each kind of file."""
