"""What trades after the close and other markets add, through the product's backfill, beside the peers.

Run as `python -m benchmarks.overnight DATA_FOLDER [PART...]`. The parts: us, alone, abroad, peers.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from benchmarks.accuracy import imported
from benchmarks.harness import forecast, print_table, scratch_database, sp500_files
from benchmarks.peers.running import LSTM_AS_FIRST_RUN, LSTM_TUNED, TREES_TUNED, Peer, basis_points, run_peer
from benchmarks.replay import features, replay, watch_only
from forecasting.core.labels import morning_of
from forecasting.core.quantiles import COLUMNS
from forecasting.scoring.losses import pinball

US, ABROAD = ("2021-09-30", "2022-09-19"), ("2021-12-30", "2025-04-25")
HEADER = [
    "",
    "Model",
    "Loss over lstm_price's, 1 / 5 / 20 days",
    "RMSE over no change",
    "In the 80% band",
    "After moves over 3%",
    "Loss over last_quote's",
]
CHRONOS_EVERY = 12  # days: it takes about a second a forecast


@contextmanager
def us_shares(data: Path) -> Iterator[Engine]:
    files = sorted((data / "us-extended-hours").glob("*.csv.gz"))
    with imported(data, sp500_files(data, [path.name.removesuffix(".csv.gz") for path in files])) as engine:
        forecast("import", "quotes", *files)
        yield engine


def editions(
    engine: Engine, period: tuple[str, str], models: str, label: str = "default"
) -> dict[str, pd.DataFrame]:
    """Each edition's scored forecasts. Outcomes after the period are left out, as they are for the peers."""
    for morning in (False, True):
        replay(engine, *period, models, label, morning=morning)
    query = "SELECT * FROM outcomes WHERE status = 'scored' AND target_date <= %s AND label = %s"
    found = {}
    for edition, name in (("evening", label), ("morning", morning_of(label))):
        rows = pd.read_sql(query, engine, params=(period[1], name), parse_dates="as_of")
        quantiles = np.log(rows[list(COLUMNS)].div(rows["last_close"], axis=0))
        found[edition] = rows.assign(pinball=pinball(np.log1p(rows["actual_return"]), quantiles))
    return found


def on_days_of(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    return rows.merge(other[["symbol", "as_of", "horizon"]])


def summary(title: str, rows: pd.DataFrame, model: str) -> list[str]:
    by_model = dict(iter(rows.groupby("model")))
    own = by_model[model]
    ratios = basis_points(own) / basis_points(on_days_of(by_model["lstm_price"], own))
    day = own[own["horizon"] == 1]
    large = day[(day["quote"].astype(float) / day["last_close"] - 1).abs() > 0.03]
    quoted = by_model.get("last_quote")
    return [
        title,
        model,
        " / ".join(f"{ratio:.4f}" for ratio in ratios),
        f"{np.sqrt((day['return_error'] ** 2).sum() / (day['actual_return'] ** 2).sum()):.4f}",
        f"{day['inside_80'].mean():.1%}",
        f"{large['inside_80'].mean():.1%} of {len(large)}" if len(large) else "",
        "" if quoted is None else f"{basis_points(on_days_of(own, quoted))[1] / basis_points(quoted)[1]:.4f}",
    ]


def us(data: Path) -> None:
    models = ["lstm_earnings", "last_quote", "linear_full", "lstm_full"]
    with us_shares(data) as engine:
        found = editions(engine, US, ",".join(["lstm_price", *models]))
    print_table(
        "32 US shares",
        HEADER,
        (summary(edition, rows, model) for edition, rows in found.items() for model in models),
    )


def alone(data: Path) -> None:
    """Every fourth share as a watchlist of its own, with no quote from before the first forecast."""
    with us_shares(data) as engine:
        with engine.begin() as connection:
            connection.exec_driver_sql(f"DELETE FROM quotes WHERE day < '{US[0]}'")
        parts = []
        for symbol in pd.read_sql("SELECT symbol FROM tickers WHERE active ORDER BY 1", engine)["symbol"][
            ::4
        ]:
            watch_only(engine, [symbol])
            parts.append(editions(engine, US, "lstm_price,lstm_full,last_quote", symbol))
    rows = (summary(edition, pd.concat(part[edition] for part in parts), "lstm_full") for edition in parts[0])
    print_table("Watchlists of one", HEADER, rows)


def abroad(data: Path) -> None:
    rows = []
    for folder in ("japan-2015-2025", "europe-2014-2025"):
        with scratch_database("accuracy") as engine:
            forecast("import", "prices", data / folder, data / "world-indices")
            watch_only(
                engine, [path.name.removesuffix(".csv.gz") for path in (data / folder).glob("*.csv.gz")]
            )
            found = editions(engine, ABROAD, "lstm_price,lstm_full")
        rows += [summary(f"{folder}, {edition}", each, "lstm_full") for edition, each in found.items()]
    print_table("Other markets", HEADER, rows)


def peers(data: Path) -> None:
    with us_shares(data) as engine:
        ours, tickers = editions(engine, US, "naive,lstm_full"), features(engine)
    inputs, covariates = (
        ["price", "earnings", "quotes"],
        ["x_range_3", "x_earnings_size@1", "x_quotes_move@1"],
    )
    first_run = [Peer("neuralforecast", LSTM_AS_FIRST_RUN), Peer("lightgbm"), Peer("chronos")]
    equal = [
        Peer("neuralforecast", LSTM_TUNED, inputs),
        Peer("lightgbm", TREES_TUNED, inputs),
        Peer("chronos", {"covariates": covariates}, inputs),
    ]

    def row(peer: Peer, edition: str, against: list[str]) -> list[str]:
        seen = [ticker.in_edition(edition) for ticker in tickers]
        theirs, _ = run_peer(peer, seen, *US, every=CHRONOS_EVERY if peer.library == "chronos" else 1)
        loss = {
            (e, name): basis_points(on_days_of(rows, theirs))[1]
            for e in ours
            for name, rows in ours[e].groupby("model")
        }
        naive = loss["evening", "naive"]
        skills = [f"{1 - loss[each, 'lstm_full'] / naive:.2%}" if each in against else "" for each in ours]
        given = f"our inputs, {edition}" if peer.inputs else "as first run"
        return [
            peer.library,
            given,
            f"{len(theirs):,}",
            f"{1 - basis_points(theirs)[1] / naive:.2%}",
            *skills,
        ]

    runs = [(peer, "evening", list(ours)) for peer in first_run] + [
        (peer, e, [e]) for peer in equal for e in ours
    ]
    header = ["Peer", "Given", "Forecasts", "Its skill", "Ours, evening", "Ours, morning"]
    print_table("Skill at 1 day, on the same days", header, (row(*each) for each in runs))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (us, alone, abroad, peers)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
