"""Other libraries on our benchmarks: as a user would first run them, on returns, or given our inputs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Timed, peer_python, timed
from forecasting.core.quantiles import COLUMNS, LEVELS, SCORED
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.rolling import known_or
from forecasting.scoring.losses import pinball

REQUIREMENTS = [
    "torch==2.16.0",
    "neuralforecast==3.4.1",
    "mlforecast==1.1.0",
    "lightgbm==4.7.0",
    "chronos-forecasting==3.0.0",
]


@dataclass(frozen=True)
class Peer:
    library: str
    """A function of `worker.py`."""
    options: dict[str, Any] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    """Our blocks of columns that it reads. With any, it also forecasts in our scale, and around the quote."""


_SMALL_LSTM = {
    "encoder_n_layers": 1,
    "encoder_hidden_size": 32,
    "decoder_hidden_size": 32,
    "input_size": 16,
    "num_lr_decays": 3,
    "scaler_type": "identity",
}
LSTM_AS_FIRST_RUN = {"input_size": 60, "scaler_type": "identity"}
"""Two changes in its favour: its own look-back would be three days, and its scaler hides volatility."""
LSTM_TUNED = _SMALL_LSTM | {"max_steps": 1000, "learning_rate": 3e-3, "windows_batch_size": 512}
LSTM_QUICK = LSTM_TUNED | {"max_steps": 300}
TREES_TUNED = {
    "n_estimators": 150,
    "learning_rate": 0.04,
    "num_leaves": 8,
    "min_child_samples": 200,
    "max_bin": 63,
}
TREES_QUICK = TREES_TUNED | {"n_estimators": 40, "learning_rate": 0.15}


def run_peer(
    peer: Peer,
    tickers: Sequence[TickerFeatures],
    first: str,
    last: str,
    horizons: Sequence[int] = (1,),
    every: int = 1,
) -> tuple[pd.DataFrame, Timed]:
    """One fit through `first`, and a forecast from every so many days until `last`.

    Gives each forecast's `symbol`, `as_of`, `horizon` and `pinball`, and the whole process's time.
    """
    table = pd.concat([_table(ticker, last, peer.inputs, horizons) for ticker in tickers], ignore_index=True)
    days = np.unique(table.loc[table["as_of"] >= first, "as_of"])
    table["is_past"], table["is_wanted"] = table["as_of"] <= first, table["as_of"].isin(days[::every])
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "table.parquet"), Path(folder, "forecasts.parquet")
        table.to_parquet(source)
        task = json.dumps({"horizons": list(horizons), "levels": LEVELS[SCORED], "options": peer.options})
        worker = Path(__file__).with_name("worker.py")
        command = timed(peer_python("peers", REQUIREMENTS), worker, peer.library, source, task, target)
        forecasts = pd.read_parquet(target)
    parts = []
    for horizon, rows in forecasts.merge(table[table["is_wanted"]]).groupby("horizon"):
        quantiles = np.zeros((len(rows), len(COLUMNS)))
        quantiles[:, SCORED] = np.sort(np.stack(rows["quantiles"]), axis=1)
        losses = pinball(rows[f"outcome_{horizon}"], quantiles) * rows["unit"] * horizon**0.5
        parts.append(rows[["symbol", "as_of", "horizon"]].assign(pinball=losses))
    return pd.concat(parts).dropna(), command


def basis_points(losses: pd.DataFrame) -> pd.Series:
    """By horizon: the geometric mean over tickers of their mean loss."""
    return 1e4 * np.exp(
        np.log(losses.groupby(["horizon", "symbol"])["pinball"].mean()).groupby("horizon").mean()
    )


def _table(ticker: TickerFeatures, last: str, inputs: Sequence[str], horizons: Sequence[int]) -> pd.DataFrame:
    """Row t holds what was known at the cut-off of t, and the outcomes that followed."""
    ticker = ticker.head(int(np.searchsorted(ticker.dates, np.datetime64(last), side="right")))
    unit = ticker.scale if inputs else np.full(len(ticker), 0.01)
    outcomes = ticker.outcomes(horizons)
    if "quotes" in inputs:  # no peer learns from one year of quotes that a large move lasts
        outcomes = (
            outcomes
            - known_or(np.log(ticker.blocks["quotes"].recorded["quote"] / ticker.history.close), 0.0)[:, None]
        )
    columns = {
        f"x_{name}": values
        for block in inputs
        for name, values in zip(ticker.blocks[block].columns, ticker.blocks[block].values.T, strict=True)
        if ("@" not in name or int(name.partition("@")[2]) in horizons)
    }
    columns |= {f"outcome_{h}": outcomes[:, at] / (unit * h**0.5) for at, h in enumerate(horizons)}
    table = pd.DataFrame(
        {"symbol": ticker.symbol, "as_of": ticker.dates, "unit": unit, "close": ticker.history.adj_close}
        | columns
    )
    return table.assign(step=100_000 + np.arange(-len(table), 0)).iloc[
        30:
    ]  # the first scales rest on too few bars
