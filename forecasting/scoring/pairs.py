"""Which forecasts are compared with which."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecasting.scoring.significance import period_of

NO_CHANGE = "no change"
INPUTS = ("trends", "earnings", "news")


class Contest(NamedTuple):
    model: str
    versus: str
    input: str = ""
    needs: tuple[str, ...] = ()
    """Only forecasts that had all these inputs count (`other` is any but prices)..."""
    lacks: tuple[str, ...] = ()
    """...and none of these."""


def contests(models: Sequence[str]) -> Iterator[Contest]:
    baselines = [name for name in models if "_" not in name]
    for model in models:
        yield Contest(model, NO_CHANGE)
        yield from (Contest(model, baseline) for baseline in baselines if baseline != model)
        yield from (contest for contest in _for_inputs(model) if contest.versus in models)


def _for_inputs(model: str) -> Iterator[Contest]:
    architecture, _, inputs = model.partition("_")
    price, trends = f"{architecture}_price", f"{architecture}_trends"
    if inputs in INPUTS:
        yield Contest(model, price, inputs, (inputs,))
    elif inputs == "full":
        yield Contest(model, price, "all", ("other",))
        # It adds two inputs to the Trends model, so only forecasts that lacked one can isolate the other.
        yield Contest(model, trends, "earnings", ("earnings",), ("news",))
        yield Contest(model, trends, "news", ("news",), ("earnings",))
        yield Contest(model, trends, "earnings and news", ("earnings", "news"))


def paired_losses(rows: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """Signed sums per ticker, horizon, contest and period, over the outcomes that both sides forecast."""
    outcome, _ = pd.factorize(rows["outcome"])
    model, models = pd.factorize(rows["model"])
    row_of = np.full((len(models), outcome.max() + 1), -1)
    row_of[model, outcome] = np.arange(len(rows))
    rows_of = dict(zip(models, row_of, strict=True))

    places = rows[["symbol", "horizon"]].assign(period=period_of(rows["as_of"], rows["horizon"]))
    place = places.groupby(list(places), sort=False).ngroup().to_numpy()
    places = places.iloc[np.unique(place, return_index=True)[1]]
    had = {name: rows[name].to_numpy(bool) for name in INPUTS}
    had["other"] = np.any(list(had.values()), axis=0)
    sign = rows["sign"].to_numpy()

    parts = []
    for contest in contests(list(models)):
        is_point = contest.versus == NO_CHANGE
        own, other = rows_of[contest.model], rows_of[contest.model if is_point else contest.versus]
        wanted = [had[name][own] for name in contest.needs] + [~had[name][own] for name in contest.lacks]
        counted = np.all([own >= 0, other >= 0, *wanted], axis=0)
        own, other = own[counted], other[counted]
        values = {
            "n": terms["n"].to_numpy()[own],
            "n_hindsight": terms["n_hindsight"].to_numpy()[own],
            "loss": terms["squared_return_error" if is_point else "pinball"].to_numpy()[own],
            "versus_loss": terms["naive_squared_return_error" if is_point else "pinball"].to_numpy()[other],
        }
        touched, position = np.unique(place[own], return_inverse=True)
        sums = {name: np.bincount(position, sign[own] * value) for name, value in values.items()}
        names = {"model": contest.model, "versus": contest.versus, "input": contest.input}
        if len(touched):
            parts.append(places.iloc[touched].assign(**names, **sums))
    return pd.concat(parts, ignore_index=True)
