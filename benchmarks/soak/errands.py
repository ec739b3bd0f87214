"""What a user does in the afternoon, mostly by mistake. Each errand yields one line per breach."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

import pandas as pd
from sqlalchemy import text

from benchmarks.soak.job import WRITES, Blow, Call, Done
from benchmarks.soak.plan import BOOK, Fault, Night
from forecasting.core.quantiles import COLUMNS
from forecasting.db.tables import all_tables
from forecasting.night import launch
from forecasting.night.backfill_call import Backfill
from tests.support.interest import as_google, true_interest
from tests.support.markets import random_bars

if TYPE_CHECKING:
    from benchmarks.soak.simulation import Simulation

_THE_RECORD = {
    "prices": "SELECT symbol, date, close::float4, adj_close::float4, suspect FROM prices",
    "search interest": "SELECT symbol, date, interest FROM trends",
    "default forecasts": "SELECT symbol, model, horizon, as_of, q50 FROM predictions WHERE label = 'default'",
    "production settings": "SELECT name, value FROM production_settings",
}
_SUCCESS, _REFUSAL = ("exit 0", "finished"), ("exit 1", "exit 2")


class Errands:
    def __init__(self, simulation: Simulation, night: Night, database: str = "soak") -> None:
        self.simulation, self.night, self.database = simulation, night, database
        self.struck: list[Fault] = []
        self.overwritten: dict[str, pd.DataFrame] = {}
        """The foreign bars that now stand for a ticker."""
        self._moment, self._engine = night.afternoon, simulation.engine(database)

    def import_book(self) -> Iterator[str]:
        file = self._file(pd.DataFrame(BOOK.items(), columns=["symbol", "quantity"]))
        yield from self._expect(_SUCCESS, ("import", "positions", file, "--currency", "USD"))

    def take_back(self, symbol: str) -> Iterator[str]:
        yield from self._expect(_SUCCESS, ("prices", "accept", symbol))

    def run(self) -> Iterator[str]:
        """Each needs a ticker that has been forecast."""
        errands = {
            "mistyped file": self._mistype,
            "foreign file": self._import_foreign,
            "another search term": self._import_other_term,
            "one-off setting": self._try_a_setting,
            "sql": self._write_sql,
            "restart in a backfill": self._backfill_twice,
            "backup and restore": self._restore,
            "overwritten": self._overwrite,
        }
        for kind, errand in errands.items():
            for fault in self.night.of(kind):
                if not self._read(
                    f"SELECT 1 FROM ticker_nights WHERE symbol = '{fault.ticker}' LIMIT 1"
                ).empty:
                    self.struck.append(fault)
                    yield from (f"{kind}: {breach}" for breach in errand(fault))

    def _mistype(self, fault: Fault) -> Iterator[str]:
        """A file with a wrong last close, and then one with that day alone, put right."""
        right = self._last_bars(fault.ticker, 2)
        wrong = right.copy()
        wrong.loc[1, ["open", "high", "low", "close", "adj_close"]] *= 1.2 + 0.6 * fault.place
        before = self._digests(_THE_RECORD)
        yield from self._import(_SUCCESS + _REFUSAL, fault, "prices", wrong)
        yield from self._import(_SUCCESS, fault, "prices", right.tail(1))
        yield from self._changes(_THE_RECORD, before)

    def _import_foreign(self, fault: Fault) -> Iterator[str]:
        before = self._digests(_THE_RECORD)
        bars = self._foreign_bars(fault.ticker, 5 if fault.variant == "a week" else 260)
        yield from self._import(_REFUSAL, fault, "prices", bars)
        yield from self._changes(_THE_RECORD, before)

    def _overwrite(self, fault: Fault) -> Iterator[str]:
        """Tonight the providers have another series than the stored one. Tomorrow the user takes theirs."""
        bars = self._foreign_bars(fault.ticker, 400)
        yield from self._import(_SUCCESS, fault, "prices", bars, "--overwrite")
        self.overwritten[fault.ticker] = bars.set_index("date").assign(split=1.0)
        for table in (
            "ticker_weights",
            "predictions WHERE kind <> 'live'",
            "outcomes WHERE status = 'scored'",
        ):
            if fault.ticker in self._read(f"SELECT DISTINCT symbol FROM {table}")["symbol"].tolist():
                yield f"the discarded series has left rows in {table}"

    def _import_other_term(self, fault: Fault) -> Iterator[str]:
        stored = self._read(
            f"SELECT date FROM trends WHERE symbol = '{fault.ticker}' ORDER BY 1 DESC LIMIT 91"
        )
        if len(stored) < 91:  # with nothing to displace, the file is rightly used
            self.struck.remove(fault)
            return
        interest = as_google(true_interest("iphone", str(stored["date"].min()), str(stored["date"].max())))
        before = self._digests(_THE_RECORD)
        file = interest.rename_axis("date").reset_index(name=fault.variant)
        yield from self._import(_SUCCESS + _REFUSAL, fault, "trends", file)
        yield from self._changes(_THE_RECORD, before)

    def _try_a_setting(self, fault: Fault) -> Iterator[str]:
        """Its run must not pass for production's, which `production_settings_hold` checks."""
        before = self._digests(_THE_RECORD)
        self._do(launch.Night(offline=True), flags={"training_steps": 1})
        yield from self._changes(_THE_RECORD, before)

    def _write_sql(self, fault: Fault) -> Iterator[str]:
        """A changed price is allowed. It must leave `prices_known` alone, and the next fetch mends it."""
        if fault.variant == "backdated forecast":
            before = self._digests(_THE_RECORD)
            change = """
                INSERT INTO predictions SELECT (jsonb_populate_record(p, jsonb_build_object(
                    'kind', 'live', 'label', 'default', 'as_of', '2019-01-02', 'created_at', now()))).*
                FROM predictions AS p LIMIT 1"""
            yield from self._expect(_REFUSAL, ("sql", "--write", change))
            yield from self._changes(_THE_RECORD, before)
            return
        day = self._last_bars(fault.ticker, 3)["date"][0]
        change = "UPDATE prices SET close = close * 1.01, adj_close = adj_close * 1.01"
        change = "DELETE FROM prices" if fault.variant == "deleted price" else change
        change += f" WHERE symbol = '{fault.ticker}' AND date = '{day}'"
        yield from self._expect(_REFUSAL, ("sql", change))
        by_the_soaks_clock = f"SET LOCAL forecast.known_at = '{self._moment + timedelta(minutes=1)}'"
        yield from self._expect(_SUCCESS, ("sql", "--write", f"{by_the_soaks_clock}; {change}"))

    def _backfill_twice(self, fault: Fault) -> Iterator[str]:
        """Once in peace; and once with a restart of the database, and run again."""
        days = self._last_bars(fault.ticker, 3)["date"]
        flags = {"models": "lstm_full,naive", "retrain_every": 2, "nightly_updates": False}
        whole, cut = (
            Backfill(days[0], days[2], f"{name}-{self.night.number}", offline=True)
            for name in ("whole", "cut")
        )
        writes = self._do(whole, flags=flags).writes
        restart = Blow(Fault("postgres", "restarted"), 1 + int(fault.place * writes), WRITES)
        self._do(cut, flags=flags, blows=(restart,))
        yield from self._expect(_SUCCESS, cut, flags=flags)
        query = f"SELECT symbol, model, horizon, as_of, {', '.join(COLUMNS)} FROM predictions WHERE label = "
        expected, resumed = (
            self._read(f"{query} '{call.label}' ORDER BY 1, 2, 3, 4") for call in (whole, cut)
        )
        if expected.empty or not resumed.equals(expected):
            yield f"its {len(resumed)} forecasts are not the {len(expected)} of an uninterrupted one"

    def _restore(self, fault: Fault) -> Iterator[str]:
        everything = {name: f"TABLE {name}" for name in all_tables().tables}
        before = self._digests(everything)
        yield from self._expect(_SUCCESS, ("db", "backup", "soak.dump", "--overwrite"))
        with self._engine.begin() as connection:
            connection.execute(text("DELETE FROM problems"))  # for the restore to bring back
        yield from self._expect(_SUCCESS, ("db", "restore", "soak.dump", "--replace"))
        yield from self._changes(everything, before)

    def _last_bars(self, symbol: str, count: int) -> pd.DataFrame:
        return self._read(f"""
            SELECT * FROM (
                SELECT date, open, high, low, close, adj_close, volume, dividend, split FROM prices
                WHERE symbol = '{symbol}' ORDER BY date DESC LIMIT {count}
            ) AS last ORDER BY date""")

    def _foreign_bars(self, symbol: str, count: int) -> pd.DataFrame:
        return random_bars(f"night {self.night.number}", self._last_bars(symbol, 1)["date"][0], count)

    def _file(self, content: pd.DataFrame) -> str:
        content.to_csv(path := self.simulation.folder / "file.csv", index=False)
        return str(path)

    def _import(
        self, endings: tuple[str, ...], fault: Fault, kind: str, content: pd.DataFrame, *options: str
    ) -> Iterator[str]:
        return self._expect(
            endings, ("import", kind, self._file(content), "--symbol", fault.ticker, *options)
        )

    def _expect(self, endings: tuple[str, ...], call: Call, **details) -> Iterator[str]:
        if (ending := self._do(call, **details).ending) not in endings:
            yield f"{call} ended with {ending}"

    def _do(self, call: Call, **details) -> Done:
        self._moment += timedelta(minutes=1)
        job = self.simulation.job(replace(self.night, faults=()), self.database)
        return self.simulation.veteran.do(replace(job, call=call, moment=self._moment, **details))

    def _read(self, query: str) -> pd.DataFrame:
        return pd.read_sql(text(query), self._engine)

    def _digests(self, queries: Mapping[str, str]) -> dict[str, str]:
        digest = "SELECT count(*) || ' ' || coalesce(sum(hashtextextended(r::text, 0)), 0) FROM ({}) AS r"
        with self._engine.connect() as connection:
            return {name: connection.scalar(text(digest.format(query))) for name, query in queries.items()}

    def _changes(self, queries: Mapping[str, str], before: Mapping[str, str]) -> Iterator[str]:
        return (f"{name} changed" for name, now in self._digests(queries).items() if now != before[name])
