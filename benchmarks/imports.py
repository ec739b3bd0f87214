"""`forecast import` on 500 files of prices and of quotes, against read_csv and a bare COPY of the same rows.

    python -m benchmarks.imports DATA_FOLDER [ROUNDS]

It works in a scratch database beside the configured one. Each figure is the best of three, in seconds.
"""

import io
import sys
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlalchemy import Engine

from benchmarks.harness import forecast, print_table, scratch_database, sp500_files

FILES = 500
_TYPES = {"date": "date", "time": "timestamptz", "symbol": "text"}


def time_peer(engine: Engine, paths: Sequence[Path]) -> float:
    """The table has no index, and turning the frames back into text is not counted."""
    began = time.perf_counter()
    frames = [pd.read_csv(path) for path in paths]
    reading = time.perf_counter() - began
    rows = pd.concat(
        frame.assign(symbol=path.name.partition(".")[0]) for frame, path in zip(frames, paths, strict=True)
    )
    text = io.BytesIO(rows.to_csv(index=False, header=False).encode())
    columns = ", ".join(f'"{name}" {_TYPES.get(name.lower(), "float8")}' for name in rows.columns)
    began = time.perf_counter()
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE bare ({columns})")
        connection.connection.cursor().copy_expert("COPY bare FROM STDIN (FORMAT csv)", text, 2**20)
    return reading + time.perf_counter() - began


def measure(kind: str, folder: Path, prices: Path | None = None) -> dict[str, float]:
    with scratch_database("imports") as engine:
        if prices:
            forecast("import", "prices", prices)
        peer = time_peer(engine, sorted(folder.glob("*.csv.gz")))
        first, again = (forecast("import", kind, folder).seconds for _ in range(2))
    return {"peer": peer, "first": first, "again": again}


def link_quoted_shares(data: Path, quotes: Path, prices: Path) -> None:
    """The 32 shares with quotes, again and again under new symbols."""
    for number, file in zip(range(FILES), cycle(sorted((data / "us-extended-hours").glob("*.csv.gz")))):
        (quotes / f"T{number}.csv.gz").symlink_to(file)
        (prices / f"T{number}.csv.gz").symlink_to(*sp500_files(data, [file.name.partition(".")[0]]))


def main(data: Path, rounds: int = 3) -> None:
    with TemporaryDirectory() as quotes, TemporaryDirectory() as prices:
        link_quoted_shares(data, Path(quotes), Path(prices))
        rows = []
        for kind, *folders in (
            ("prices", data / "us-sp500-2014-2024"),
            ("quotes", Path(quotes), Path(prices)),
        ):
            best = pd.DataFrame(measure(kind, *folders) for _ in range(rounds)).min()
            rows.append([kind, *best.round(1), f"{best['first'] / best['peer']:.1f}"])
    print_table(
        f"Importing {FILES} files", ["Kind", "read_csv and COPY", "Import", "Again", "Times as long"], rows
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), *map(int, sys.argv[2:]))
