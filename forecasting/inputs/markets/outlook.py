"""What the reference markets' moves since a close foretell of the next day, by regression on earlier days."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from forecasting.core.arrays import Flags, Floats
from forecasting.core.calendars import SAME_SESSION, Days, Instants, get_calendar
from forecasting.core.editions import cutoffs
from forecasting.core.settings import Settings
from forecasting.inputs.history import History
from forecasting.inputs.markets.data import Markets
from forecasting.inputs.prices.moves import log_returns, measure_moves
from forecasting.inputs.quotes.features import latest, sound
from forecasting.inputs.rolling import decayed_sum, ewm, known_or, lag

HALF_LIFE = 750  # trading days: how markets follow each other changes over years
_PRIOR_DAYS = 40  # of no effect, which every coefficient starts from
_FUND_SCALE = 0.015  # for telling a stray print of a fund of the whole market


@dataclass(frozen=True)
class Outlook:
    """For the days of one market's index, or of a ticker that has none."""

    days: Days
    returns: Floats
    expected: Floats
    """Of the next day's return."""
    known: Flags
    """Some reference has moved since the close."""


def outlook_for(history: History, markets: Markets, settings: Settings) -> Outlook:
    """An index's next day is far easier to foretell than a share's, so all its shares use the index's."""
    home = _home_index(history.calendar, markets)
    if home is None:
        return _outlook(history, history.dates, log_returns(history), markets, settings)
    if (key := (history.calendar, history.edition, history.now)) not in markets.outlooks:
        calendar = get_calendar(history.calendar)
        days = calendar.between(home.dates[0], calendar.after(home.dates[-1], 10))
        returns = np.diff(_level(home, calendar.close(days)), prepend=np.nan)
        markets.outlooks[key] = _outlook(history, days, returns, markets, settings)
    return markets.outlooks[key]


def _home_index(calendar: str, markets: Markets) -> History | None:
    """The reference that closes with this market, or just before. Its own index if there is one."""
    for index in sorted(markets.indices, key=lambda index: index.calendar != calendar):
        earlier_by = get_calendar(calendar).usual_close - get_calendar(index.calendar).usual_close
        if np.timedelta64(0, "s") <= earlier_by <= SAME_SESSION:
            return index
    return None


def _outlook(history: History, days: Days, returns: Floats, markets: Markets, settings: Settings) -> Outlook:
    closes = get_calendar(history.calendar).close(days)
    cutoff = np.minimum(cutoffs(history.calendar, days, history.edition, settings), history.now)
    final_by = np.maximum(cutoff - np.timedelta64(settings.close_margin_minutes, "m"), closes)
    news, overlaps = [], []
    for index in markets.indices:
        move = known_or(_level(index, final_by) - _level(index, closes), 0.0)
        if move.any():
            news.append(move)
            overlaps += _seen_already(index, closes, move != 0, known_or(returns, 0.0), move)
    # Markets repeat each other's news, so each counts differently on days when another closed in time too.
    overlaps += [one * (other != 0) for one, other in permutations(news, 2)]
    if markets.quotes is not None and len(markets.quotes.at):
        news.append(_fund_move(markets, closes, cutoff))
    known = np.any(news, axis=0) if news else np.zeros(len(days), bool)
    expected = _regression(np.array([*news, *overlaps]), returns) if known.any() else np.zeros(len(days))
    return Outlook(days, returns, expected, known)


def _level(index: History, instants: Instants) -> Floats:
    """Its log level at the last close by each instant. A suspect bar leaves it where it was."""
    at = np.searchsorted(get_calendar(index.calendar).close(index.dates), instants, side="right") - 1
    return np.where(at >= 0, np.cumsum(known_or(log_returns(index), 0.0))[at], np.nan)


def _seen_already(
    index: History, closes: Instants, has_moved: Flags, returns: Floats, move: Floats
) -> list[Floats]:
    """A reference's day began before our close, so part of its move is old news. These tell which part:
    our own day, the move that our day was an answer to, and the gap at its open if we were still trading."""
    calendar = get_calendar(index.calendar)
    at = np.searchsorted(calendar.close(index.dates), closes, side="right").clip(max=len(index) - 1)
    opened = calendar.opens[np.searchsorted(calendar.days, index.dates[at])] <= closes
    gap = known_or(measure_moves(index).gap[at], 0.0)
    return [each * has_moved for each in (returns, lag(move, fill=0.0), gap * opened)]


def _fund_move(markets: Markets, closes: Instants, cutoff: Instants) -> Floats:
    """From our close, or from its own if that came later, to its last quote."""
    assert markets.quotes is not None
    calendar = get_calendar("XNYS")
    quotes = sound(markets.quotes, calendar.days[:1], np.array([_FUND_SCALE]))
    day = calendar.days[np.searchsorted(calendar.closes, cutoff, side="right") - 1]
    moves = np.append(quotes.move, 0.0)  # where there is no quote
    last, first = latest(quotes, day, cutoff), latest(quotes, day, closes)
    return np.where(last >= 0, moves[last] - moves[first], 0.0)


def _regression(regressors: Floats, returns: Floats) -> Floats:
    """Each day's fitted next return, by ridge regression on the days before. Wild days count no more."""
    deviation = np.sqrt(known_or(ewm(returns**2, 20), 1e-4)) + 1e-5
    x = regressors / deviation
    # A day's regressors meet their outcome on the next day.
    past = np.pad(x[:, :-1], ((0, 0), (1, 0))).clip(-5, 5) * np.isfinite(returns)
    outcome = known_or(returns / lag(deviation), 0.0).clip(-5, 5)
    gram = np.moveaxis(decayed_sum(past[:, None] * past[None], HALF_LIFE), -1, 0)
    days_seen = decayed_sum(1.0 * (past != 0), HALF_LIFE).T
    ridge = _PRIOR_DAYS * np.einsum("dii->di", gram) / np.maximum(days_seen, 1) + 1e-6
    slopes = np.linalg.solve(
        gram + ridge[..., None] * np.eye(len(x)), decayed_sum(past * outcome, HALF_LIFE).T[..., None]
    )
    return np.sum(slopes[..., 0] * regressors.T, axis=1)
