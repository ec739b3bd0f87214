"""Deciding what to ask a provider for each ticker, and what its answer or silence means."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from forecasting.core.calendars import WEEKDAYS, Days, TradingCalendar, get_calendar, instant
from forecasting.core.errors import Problem, Severity, describe
from forecasting.core.run import Run
from forecasting.core.symbols import calendar_for
from forecasting.db import tickers
from forecasting.db.tickers import Ticker
from forecasting.inputs.prices import checks, fetch_log, writes
from forecasting.inputs.prices.basis import ENOUGH_DAYS, is_restated
from forecasting.inputs.prices.fetch_log import Fetched
from forecasting.inputs.prices.jumps import missing_days
from forecasting.inputs.prices.payouts import allow_for_payouts
from forecasting.inputs.prices.saving import (
    OtherSeriesError,
    days_behind,
    last_finished,
    save_bars,
)
from forecasting.inputs.prices.store import Span, days_since, load_histories, spans
from forecasting.services.fetch_loop import fetch_each
from forecasting.services.pacing import GaveUpError, ServiceError, ThrottledError
from forecasting.services.price_provider import (
    Chart,
    Instrument,
    NoPricesError,
    NotCoveredError,
    PriceProvider,
    UnknownSymbolError,
)

Acceptance = Literal["replace", "join"]
"""The user's word on a provider's series: it takes the stored one's place, or it continues it."""

_CLOSING_AUCTION = np.timedelta64(15, "m")
_SHORTEST_RELISTING = 3  # trading days without a bar between two companies' use of a symbol
_REFETCHES = 8  # some holes are never filled
_QUIET_DAYS = 5  # without prices, after which a ticker is taken to have stopped trading


def ask_provider(
    run: Run,
    provider: PriceProvider,
    wanted: Sequence[Ticker],
    since: date | None,
    first: Collection[str],
    acceptance: Acceptance | None,
) -> dict[str, Problem | None]:
    """Returns the symbols that it did not serve, each with the reason unless it does not cover them."""
    fetches = _due(run, provider, wanted, since, acceptance)
    fetches.sort(key=lambda fetch: fetch.ticker.symbol not in first)
    _fetch_each(run, fetches)
    return {one.ticker.symbol: one.shortfall for one in fetches if one.shortfall or one.is_not_covered}


def _due(
    run: Run,
    provider: PriceProvider,
    wanted: Sequence[Ticker],
    since: date | None,
    acceptance: Acceptance | None,
) -> list[_Fetch]:
    symbols = [ticker.symbol for ticker in wanted]
    with run.engine.connect() as connection:
        stored, states = spans(connection, symbols), fetch_log.load(connection)
        current = {ticker.symbol: ticker for ticker in tickers.watchlist(connection, with_removed=True)}
    fetches = [
        _Fetch(
            run,
            provider,
            current.get(symbol, ticker),
            stored.get(symbol),
            states.get(symbol, Fetched()),
            since,
            acceptance,
        )
        for symbol, ticker in zip(symbols, wanted, strict=True)
    ]
    # If the provider cuts the run short, the next one starts with those that lost out.
    fetches.sort(key=lambda fetch: (fetch.state.misses, fetch.span.last if fetch.span else date.min))
    return [fetch for fetch in fetches if fetch.first_wanted()]


def _fetch_each(run: Run, fetches: Sequence[_Fetch]) -> None:
    def on_fault(fetch: _Fetch, error: Exception) -> None:
        if isinstance(error, NotCoveredError):
            fetch.is_not_covered = True
        else:
            fetch.shortfall = fetch.failed(error)

    left = fetch_each(run, "Fetching prices", fetches, _Fetch.update, on_fault)
    if left.reason:
        for fetch in left.waiting:
            on_fault(fetch, left.reason)


@dataclass
class _Fetch:
    run: Run
    provider: PriceProvider
    ticker: Ticker
    span: Span | None
    state: Fetched
    since: date | None
    acceptance: Acceptance | None
    shortfall: Problem | None = None
    """Why the provider left the ticker without its latest close."""
    is_not_covered: bool = False

    def update(self) -> list[Problem]:
        if not (first := self.first_wanted()):
            return []
        if self.acceptance == "replace":  # nothing that is known about the old series holds for the new one
            self.ticker = replace(self.ticker, name=None, currency=None, exchange=None, instrument_type=None)
        chart = self._ask(first)
        problems = self._adopt(chart.instrument)
        whole = first <= self._start()
        if not whole and self._is_restated(chart):
            try:
                return problems + self._save(self._ask(self._start()), whole=True, then=chart)
            except ServiceError as error:
                if self.span and chart.bars["date"].min().date() > self.span.last:
                    raise  # no day in common, so nothing to rescale by
                reason = f"{self.provider.label} restated the history, and fetching it again failed: {error}"
                problems.append(self.problem("warning", f"{reason}. The stored prices were rescaled instead"))
                self.state = replace(self.state, refetches=_REFETCHES)
        return problems + self._save(chart, whole=whole)

    def failed(self, error: Exception) -> Problem:
        """A miss sends the ticker to the back of the next run, unless all tickers were refused alike."""
        if isinstance(error, OtherSeriesError):
            with self.run.engine.begin() as connection:
                fetch_log.record(connection, self.ticker.symbol, refused=True)
            return self.problem("error", self._refusal(error.reason))
        misses = self.state.misses + 1
        if isinstance(error, ServiceError) and not isinstance(error, GaveUpError | ThrottledError):
            with self.run.engine.begin() as connection:
                fetch_log.record(connection, self.ticker.symbol, misses=misses)
        remove = f"`forecast remove {self.ticker.symbol}`"
        if self.span and self.ticker.active and isinstance(error, NoPricesError):
            last = self.span.last
            if min(misses, days_behind(self.run, self.ticker, last)) >= _QUIET_DAYS:
                silence = f"{self.provider.label} had no prices on the last {misses} tries"
                return self.problem("warning", f"{silence}. If it has stopped trading, {remove}", last)
        if not self.span and isinstance(error, UnknownSymbolError):
            return self.problem("error", f"{error}: check its spelling and suffix, or {remove}")
        return self.problem("error", f"Fetching prices failed: {describe(error)}")

    def _refusal(self, reason: str) -> str:
        symbol, label = self.ticker.symbol, self.provider.label
        return (
            f"{label}'s prices were refused, as they may be another series: {reason}. Nothing was changed. "
            f"`forecast prices keep {symbol}` keeps the stored series and stops asking; "
            f"`forecast prices accept {symbol}` starts afresh with {label}'s, or with --join "
            "takes them for the same series"
        )

    def problem(self, severity: Severity, message: str, day: date | None = None) -> Problem:
        """A removed ticker is fetched only for its outcomes, and has often stopped trading."""
        return Problem(self.ticker.symbol, "prices", severity if self.ticker.active else "info", message, day)

    def _start(self) -> date:
        """Where the whole history begins. It never moves forward, so that a refetch covers all of it."""
        years = pd.DateOffset(years=self.run.settings.history_years)
        usual = self.state.asked_from or (pd.Timestamp(self.run.now.date()) - years).date()
        return min(self.since or usual, usual, self._overlap_from(self.span.last) if self.span else usual)

    def first_wanted(self) -> date | None:
        """The first day to ask for, or None if there is nothing to ask."""
        span, state, settings = self.span, self.state, self.run.settings
        if state.files_only and not self.acceptance:
            return None
        if (
            not span
            or self.acceptance
            or (self.since and self.since < min(span.first, state.asked_from or date.max))
        ):
            return self._start()
        if state.refetches:
            return self._start()
        if not days_behind(self.run, self.ticker, span.last):
            return self._overlap_from(span.last) if self._lacks_a_recent_close(span.last) else None
        if not state.whole_at or (self.run.now - state.whole_at).days >= settings.price_refresh_days:
            return self._start()
        return self._overlap_from(span.last)

    def _lacks_a_recent_close(self, last: date) -> bool:
        with self.run.engine.connect() as connection:
            days = days_since(connection, self.ticker.symbol, self._overlap_from(last))
        return bool(len(missing_days(days, get_calendar(self.ticker.calendar))))

    def _overlap_from(self, last: date | np.datetime64) -> date:
        days = max(self.run.settings.price_overlap_days, ENOUGH_DAYS)
        return get_calendar(self.ticker.calendar).after(last, 1 - days).item()

    def _finished(self) -> date:
        return last_finished(self.run, get_calendar(self.ticker.calendar))

    def _ask(self, first: date) -> Chart:
        # Until a provider has named the exchange the calendar is a guess, so the request is not cut to it.
        last = self._finished() if self.ticker.exchange else self.run.now.date() + timedelta(days=1)
        chart = self.provider.bars(
            self.ticker.symbol, first, last, retry_empty=self.state.misses < _QUIET_DAYS
        )
        if "capital_gain" in chart.bars and (chart.bars["capital_gain"] > 0).any():
            return replace(chart, bars=allow_for_payouts(chart.bars, ["capital_gain"])[0])
        return chart

    def _adopt(self, instrument: Instrument) -> list[Problem]:
        """Take on what the provider says about the ticker. The currency follows once bars are saved in it."""
        guessed = not self.ticker.exchange and self.ticker.calendar == calendar_for(self.ticker.symbol)
        self.ticker = described(self.ticker, instrument, set_calendar=guessed)
        if not self.state.whole_at and self.ticker.calendar.startswith(WEEKDAYS):
            message = "No calendar is known for its exchange, so every weekday counts as a trading day"
            return [self.problem("warning", f"{message} (`forecast add --calendar` sets one)")]
        return []

    def _is_restated(self, chart: Chart) -> bool:
        calendar, currency = (
            get_calendar(self.ticker.calendar),
            self.ticker.currency or chart.instrument.currency,
        )
        new = checks.check(chart.bars, calendar, self._finished(), from_provider=True, currency=currency)
        with self.run.engine.begin() as connection:
            stored = writes.lock_stored(connection, self.ticker.symbol, self.run.now)
        return bool(len(new.bars)) and is_restated(stored.bars, new.bars, new.quotation)

    def _save(self, chart: Chart, *, whole: bool, then: Chart | None = None) -> list[Problem]:
        """Store a reply in one transaction. An earlier reply, `then`, makes up for days that it lacks."""
        bars = chart.bars
        if then:
            bars = pd.concat([bars, then.bars[~then.bars["date"].isin(bars["date"][bars["close"] > 0])]])
        bars = _with_closing_trade(replace(chart, bars=bars), get_calendar(self.ticker.calendar))
        bars = bars[bars["date"] <= pd.Timestamp(self._finished())]
        symbol = self.ticker.symbol
        with self.run.engine.begin() as connection:
            problems = self._store(connection, bars, chart.instrument)
            histories = load_histories(connection, [self.ticker])
            if not histories:
                self.shortfall = self.problem(
                    "warning", f"{self.provider.label} has no finished day for it yet"
                )
                return problems
            currency = chart.instrument.currency
            if self.ticker.currency and (currency or "").upper()[:2] == self.ticker.currency.upper()[:2]:
                currency = self.ticker.currency  # pounds for pence: the bars went into the stored unit
            details = ("name", "exchange", "instrument_type", "calendar")
            tickers.change(
                connection,
                symbol,
                currency=currency or self.ticker.currency,
                **{name: getattr(self.ticker, name) for name in details},
            )
            days = histories[0].dates
            refetches = self._refetches(days, chart.instrument.first_trade, whole)
            done = {"asked_from": self._start(), "whole_at": self.run.now} if whole else {}
            fetch_log.record(
                connection, symbol, misses=0, refetches=refetches, files_only=False, refused=False, **done
            )
        if behind := days_behind(self.run, self.ticker, last := days[-1].item()):
            hint = "; it may have stopped trading" if behind >= _QUIET_DAYS else ""
            message = f"Prices end on {last}, {behind} trading day{'s' * (behind > 1)} early{hint}"
            self.shortfall = self.problem("warning", message, last)
        return problems

    def _store(self, connection: Connection, bars: pd.DataFrame, instrument: Instrument) -> list[Problem]:
        symbol, priced = (
            self.ticker.symbol,
            np.unique(bars["date"][bars["close"] > 0].to_numpy("datetime64[D]")),
        )
        if self.span and len(later := priced[priced > np.datetime64(self.span.last)]):
            if not self.acceptance and (reason := self._other_company(instrument, self.span.last, later)):
                raise OtherSeriesError(symbol, reason)
            self.ticker = replace(self.ticker, name=instrument.name or self.ticker.name)
        if self.span and self.acceptance == "replace" and len(priced):
            stored = writes.lock_stored(connection, symbol, self.run.now)
            writes.discard(connection, stored, self.run.id, f"{self.provider.label}'s series was accepted")
        return save_bars(
            self.run,
            connection,
            self.ticker,
            bars,
            self.provider.name,
            currency=instrument.currency,
            vouched_for=self.acceptance == "join",
        ).problems

    def _other_company(self, instrument: Instrument, last: date, later: Days) -> str | None:
        """A provider can also append the next holder of a symbol to the last one's bars."""
        position = np.searchsorted(get_calendar(self.ticker.calendar).days, [np.datetime64(last), *later])
        if (idle := int(np.diff(position).max()) - 1) < _SHORTEST_RELISTING:
            return None
        pause = f"after {idle} trading days without prices"
        if instrument.name and instrument.name != self.ticker.name:
            return f"{pause}, {self.ticker.name} has become {instrument.name}"
        if instrument.first_trade and instrument.first_trade > last:
            return f"{pause}, it is listed as first traded on {instrument.first_trade}"
        return None

    def _refetches(self, days: Days, first_trade: date | None, whole: bool) -> int:
        """How many whole fetches to try yet, for stored days that are missing before the overlap."""
        calendar, start = get_calendar(self.ticker.calendar), self._start()
        lost_head = calendar.between(max(start, first_trade or date.max), days[0])[:-1]
        holes = np.concatenate([lost_head, missing_days(days, calendar)])
        holes = holes[(holes >= np.datetime64(start)) & (holes < np.datetime64(self._overlap_from(days[-1])))]
        left = self.state.refetches
        if not len(holes):
            return 0 if whole else left
        are_new = not self.span or start != self.state.asked_from or holes[-1].item() > self.span.last
        return _REFETCHES if are_new else max(left - whole, 0)


def _with_closing_trade(chart: Chart, calendar: TradingCalendar) -> pd.DataFrame:
    """The bars, where a blank newest close is the provider's last trade if that was made at the close."""
    bars, trade = chart.bars, chart.last_trade
    if trade is None:
        return bars
    day, moment = pd.Timestamp(calendar.last_closed(trade.time)), instant(trade.time)
    is_at_close = moment <= calendar.close(day) + _CLOSING_AUCTION and not calendar.is_open(moment)
    if not is_at_close or (bars["close"][bars["date"] >= day] > 0).any():
        return bars
    return bars.assign(
        **{
            name: bars[name].mask(bars["date"] == day, trade.price)
            for name in ("close", "adj_close")
            if name in bars
        }
    )


def described(ticker: Ticker, instrument: Instrument, *, set_calendar: bool) -> Ticker:
    """The ticker with the provider's name, exchange and type for it."""
    calendar = calendar_for(ticker.symbol, instrument.exchange, instrument.instrument_type, instrument.zone)
    return replace(
        ticker,
        name=ticker.name or instrument.name,
        exchange=instrument.exchange or ticker.exchange,
        instrument_type=instrument.instrument_type or ticker.instrument_type,
        calendar=calendar if set_calendar else ticker.calendar,
    )
