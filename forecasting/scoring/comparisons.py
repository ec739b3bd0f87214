"""Carrying the paired tests forward."""

import numpy as np
import pandas as pd

from forecasting.scoring.significance import MAX_BLOCKS, benched, block_of, block_starts, block_test
from forecasting.scoring.sums import with_pooled
from forecasting.store.tables.scoring import POOLED

_FAMILY = ["model", "horizon", "versus", "input"]
_KEY = ["symbol", *_FAMILY]
_TOTALS = ["n", "n_hindsight", "loss", "versus_loss"]


def advance(stored: pd.DataFrame, losses: pd.DataFrame, watched: int) -> pd.DataFrame:
    """The rows of `paired_tests` that `losses` change, with `watched` tickers on the watchlist."""
    losses = with_pooled(losses, [*_FAMILY, "period"])
    groups = losses.groupby(_KEY, sort=False)
    tests = groups[_TOTALS].sum().reset_index()
    old = tests[_KEY].merge(stored, how="left", on=_KEY)
    tests[_TOTALS] += old[_TOTALS].fillna(0).astype(float)
    first = np.fmin(groups["period"].min().to_numpy(), old["first_period"].to_numpy(float)).astype(np.int64)
    last = np.fmax(groups["period"].max().to_numpy(), old["last_period"].to_numpy(float)).astype(np.int64)

    blocks = np.zeros((len(tests), 2, MAX_BLOCKS))

    def add(test: np.ndarray, periods: np.ndarray, pairs: np.ndarray, gains: np.ndarray) -> None:
        block = block_of(periods, first[test], last[test])
        np.add.at(blocks, (test, 0, block), pairs)
        np.add.at(blocks, (test, 1, block), gains)

    known = old.dropna(subset="blocks")
    before = np.frombuffer(b"".join(known["blocks"])).reshape(-1, 2, MAX_BLOCKS)
    starts = block_starts(known["first_period"].to_numpy(np.int64), known["last_period"].to_numpy(np.int64))
    add(known.index.to_numpy()[:, None], starts, before[:, 0], before[:, 1])
    gains = losses["versus_loss"] - losses["loss"]
    add(groups.ngroup().to_numpy(), losses["period"].to_numpy(), losses["n"].to_numpy(), gains.to_numpy())

    result = block_test(blocks[:, 0], blocks[:, 1])
    pooled = (tests["symbol"] == POOLED).to_numpy()
    return tests.astype({"n": int, "n_hindsight": int}).assign(
        tickers=_count_tickers(tests, old["tickers"].fillna(0).astype(int), pooled),
        first_period=first,
        last_period=last,
        blocks=[row.tobytes() for row in blocks],
        margin=result.margin,
        p_value=result.p_value,
        benched=benched(old["benched"].eq(True).to_numpy(), result, np.where(pooled, 1, max(watched, 1))),
    )


def _count_tickers(tests: pd.DataFrame, before: pd.Series, pooled: np.ndarray) -> pd.Series:
    """One for a ticker that has pairs. A pooled row follows the tickers that came and went."""
    own = (tests["n"] > 0).astype(int)
    arrived = (own - before).where(~pooled, 0).groupby([tests[name] for name in _FAMILY]).transform("sum")
    return own.where(~pooled, before + arrived)
