"""Headlines as inputs: how many against the usual, their score, and the encoder's numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forecasting.core.arrays import Floats
from forecasting.core.calendars import Days
from forecasting.core.settings import Settings
from forecasting.inputs.block import FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.news.data import ENCODING_SIZE, News, Volume
from forecasting.inputs.rolling import ewm

COLUMNS = (
    "news_known",
    "news_count",
    "news_scored",
    "news_score",
    "news_encoded",
    *(f"news_encoding_{number:02}" for number in range(1, ENCODING_SIZE + 1)),
)

PLAIN_NAMES = {
    "news_count": "Number of headlines",
    "news_score": "Tone of the headlines",
}

_USUAL_HALF_LIFE = 30  # days with a count
_COUNT_SPREAD, _SCORE_SPREAD = 0.5, 0.5
_NEVER = np.datetime64("0001-01-01")


def news_features(history: History, settings: Settings) -> FeatureBlock:
    bars = len(history)
    values = np.zeros((bars, len(COLUMNS)), np.float32)
    known, hindsight = np.zeros(bars, bool), np.zeros(bars, bool)
    if (news := history.inputs.get("news")) is not None:
        # The two eras share nothing, so history that is added later cannot change a collected night's row.
        start = bars if news.collected_from is None else np.searchsorted(history.dates, news.collected_from)
        for era in (slice(0, start), slice(start, bars)):
            values[era], known[era], hindsight[era] = _rows(history.dates[era], news, settings)
    return FeatureBlock(COLUMNS, values, known, hindsight)


def _rows(dates: Days, news: News, settings: Settings) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    counts = [_on(dates, volume.days, volume.articles, np.nan) for volume in news.services]
    counts.append(_imported_counts(dates, news.imported, settings.news_quiet_days))
    sources = np.isfinite(counts).sum(axis=0)
    known = sources > 0
    surprise = sum(_against_usual(count) for count in counts) / sources.clip(1)

    score = _on(dates, news.days, news.score, np.nan)
    numbers = _on(dates, news.days, news.numbers, np.nan)
    scored, encoded = np.isfinite(score), np.isfinite(numbers[:, 0])
    values = np.column_stack([known, surprise.clip(-6, 6), scored, score / _SCORE_SPREAD, encoded, numbers])
    values[~known] = 0

    stored = [_on(dates, volume.days, volume.known_on, _NEVER) for volume in news.services]
    stored.append(_on(dates, news.days, news.known_on, _NEVER))
    hindsight = known & (np.maximum.accumulate(np.max(stored, axis=0)) > dates)
    return np.nan_to_num(values), known, hindsight


def _on(dates: Days, days: Days, values: NDArray[Any], missing: Any) -> NDArray[Any]:
    """The values of `days`, laid out on `dates`."""
    laid_out = np.full((len(dates), *values.shape[1:]), missing, values.dtype)
    _, rows, picked = np.intersect1d(dates, days, assume_unique=True, return_indices=True)
    laid_out[rows] = values[picked]
    return laid_out


def _imported_counts(dates: Days, imported: Volume, quiet_days: int) -> Floats:
    """A file does not say which days it covers, and its last row would tell of the future.

    So a day without a headline counts as quiet only soon after one, and only if it had closed by the import.
    """
    counts = _on(dates, imported.days, imported.articles, 0)
    rows = np.arange(len(dates))
    latest = np.maximum.accumulate(np.where(counts > 0, rows, -np.inf))
    imported_on = np.maximum.accumulate(_on(dates, imported.days, imported.known_on, _NEVER))
    is_quiet = (rows - latest <= quiet_days) & (dates <= imported_on)
    return np.where((counts > 0) | is_quiet, counts, np.nan)


def _against_usual(counts: Floats) -> Floats:
    """Each log count less the weighted mean of the earlier ones; zero for the first and where unknown."""
    rows = np.flatnonzero(np.isfinite(counts))
    surprise = np.zeros(len(counts))
    if len(rows) > 1:
        level = np.log1p(counts[rows])
        surprise[rows[1:]] = (level[1:] - ewm(level, _USUAL_HALF_LIFE)[:-1]) / _COUNT_SPREAD
    return surprise
