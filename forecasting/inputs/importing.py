"""Importing users' files or data frames, each wholly or not at all."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd
from sqlalchemy import Connection
from sqlalchemy.exc import DataError, IntegrityError

from forecasting.core.calendars import TradingCalendar, get_calendar
from forecasting.core.errors import ForecastError, Problem, describe
from forecasting.core.run import Run
from forecasting.core.symbols import calendar_for
from forecasting.db import tickers
from forecasting.db.tables.base import POOLED
from forecasting.db.tickers import Ticker
from forecasting.files.frames import Source
from forecasting.files.options import ReadOptions
from forecasting.files.table import Remarks, listed
from forecasting.inputs.saved import Saved
from forecasting.scoring.due import score_due

SOURCE, _STEP = "file", "import"
_WRITERS = 2  # one prepares a file's rows while Postgres takes the other's
_FAULTS_OF_A_FILE = (ForecastError, DataError, IntegrityError, ValueError, OverflowError)
_SYMBOLS_WORTH_A_BAR = 50


@dataclass(frozen=True)
class Imported:
    source: Source
    symbols: Sequence[str] = ()
    """Empty if the file failed."""
    saved: Saved = field(default_factory=Saved)
    joined: Sequence[Ticker] = ()
    """The tickers that the file put on the watchlist."""


@dataclass(frozen=True)
class Contents:
    """A file that has been read, and waits to be stored."""

    symbols: Collection[str]
    remarks: Remarks
    save: Callable[[Connection], Saved]
    joins_watchlist: bool = True


@dataclass(frozen=True)
class FileKind:
    name: str
    """As in `forecast import NAME`."""
    roles: Mapping[str, str]
    """What `--column` may name."""
    read: Callable[[Importer, Source], Contents]
    changes_outcomes: bool = False
    """Forecasts may come due by it, so they are scored afterwards."""


def import_files(
    run: Run, kind: FileKind, sources: Sequence[Source], options: ReadOptions, calendar: str | None = None
) -> list[Imported]:
    """A file that fails is reported, and the rest go on."""
    with run.engine.connect() as connection:
        known = {ticker.symbol: ticker for ticker in tickers.watchlist(connection, with_removed=True)}
    is_one_file = len(sources) == 1
    importer = Importer(run, replace(options, may_rename=is_one_file), calendar, known, is_one_file)
    with run.timing(_STEP):
        results = importer.import_all(kind, sources)
    if kind.changes_outcomes and any(result.saved.added or result.saved.changed for result in results):
        with run.timing("score"):
            score_due(run)
    return results


@dataclass(frozen=True)
class Importer:
    run: Run
    options: ReadOptions
    calendar: str | None
    known: dict[str, Ticker]
    is_one_file: bool

    def import_all(self, kind: FileKind, sources: Sequence[Source]) -> list[Imported]:
        """Files that share a symbol are stored in the order given, and others side by side."""
        read = partial(kind.read, self)
        if self.is_one_file:  # in this thread, where Ctrl-C rolls it back
            try:
                return [self._store(sources[0], read(sources[0]))]
            except _FAULTS_OF_A_FILE as error:
                return [self._failed(sources[0], error)]
        results: list[Future[Imported]] = []
        writing: deque[tuple[set[str], Future[Imported]]] = deque()
        with ThreadPoolExecutor(_WRITERS) as writers:
            for source in self.run.track(sources, f"Importing {kind.name}"):
                try:
                    contents = read(source)
                except _FAULTS_OF_A_FILE as error:
                    results.append(writers.submit(self._failed, source, error))
                    continue
                symbols = set(contents.symbols)
                while len(writing) > _WRITERS or any(symbols & theirs for theirs, _ in writing):
                    writing.popleft()[1].result()
                results.append(writers.submit(self._store, source, contents))
                writing.append((symbols, results[-1]))
        return [result.result() for result in results]

    def _store(self, source: Source, contents: Contents) -> Imported:
        watched = [self.ticker(symbol) for symbol in contents.symbols if contents.joins_watchlist]
        joined = [ticker for ticker in watched if ticker.symbol not in self.known]
        try:
            with self.run.engine.begin() as connection:
                tickers.add_missing(connection, joined, self.run.now)
                for ticker in watched:
                    if ticker != self.known.get(ticker.symbol, ticker):
                        tickers.change(connection, ticker.symbol, calendar=ticker.calendar)
                saved = _unless_useless(contents.save(connection))
        except _FAULTS_OF_A_FILE as error:
            return self._failed(source, error)
        self.known.update({ticker.symbol: ticker for ticker in watched})
        notes = [(severity, f"{source.name}: {note}") for severity, note in contents.remarks.notes]
        notes += [
            ("info", f"{ticker.symbol} stays off the watchlist until `forecast add {ticker.symbol}`")
            for ticker in watched
            if not ticker.active
        ]
        about = watched[0].symbol if len(watched) == 1 else None
        problems = [Problem(about, _STEP, severity, note) for severity, note in notes]
        saved += Saved(rejected=contents.remarks.rejected, problems=problems)
        if saved.problems:
            self.run.report(saved.problems)
        return Imported(source, list(contents.symbols), saved, joined)

    def _failed(self, source: Source, error: Exception) -> Imported:
        self.run.report([Problem(None, _STEP, "error", f"{source} was not imported: {describe(error)}")])
        return Imported(source)

    def ticker(self, symbol: str) -> Ticker:
        ticker = self.known.get(symbol) or Ticker(symbol, calendar_for(symbol))
        return replace(ticker, calendar=self.calendar) if self.calendar else ticker

    def calendar_of(self, symbol: str) -> TradingCalendar:
        return get_calendar(self.ticker(symbol).calendar)

    def of_known_tickers(self, rows: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
        """For files that add no ticker. An unknown symbol is an error, which costs the others nothing."""
        is_known = rows["symbol"].isin([*self.known, POOLED])
        if unknown := sorted(set(rows["symbol"][~is_known])):
            reason = f"not on the watchlist: {listed(unknown, str)}. Add it with `forecast add {unknown[0]}`"
            if not is_known.any():
                raise ForecastError(reason)
            remarks.rejected += int((~is_known).sum())
            remarks.notes.append(("error", f"left out what is {reason}"))
        return rows[is_known]

    def save_each(self, found: Collection[str], save: Callable[[Ticker], Saved]) -> Saved:
        is_long = self.is_one_file and len(found) >= _SYMBOLS_WORTH_A_BAR
        symbols = self.run.track(sorted(found), "Importing") if is_long else sorted(found)
        return sum((save(self.ticker(symbol)) for symbol in symbols), Saved())


def _unless_useless(saved: Saved) -> Saved:
    """Raising here rolls back the whole file, with the tickers that it added."""
    for problem in saved.problems:
        if problem.severity == "error":
            raise ForecastError(f"{problem.symbol}: {problem.message}")
    if not saved.added + saved.changed + saved.unchanged:
        raise ForecastError("no row can be used" + "".join(f": {one.message}" for one in saved.problems[:1]))
    return saved
