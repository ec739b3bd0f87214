"""One installation of the job living through a plan."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from sqlalchemy import Engine, NullPool, create_engine, text

from benchmarks.soak import postgres
from benchmarks.soak.aftermath import Aftermath, Memory
from benchmarks.soak.errands import Errands
from benchmarks.soak.invariants import INVARIANTS, MODELS, PRODUCTION
from benchmarks.soak.job import WRITES, Blow, Done, Job
from benchmarks.soak.market import Market
from benchmarks.soak.plan import SYMBOLS, Fault, Night, healthy_night
from benchmarks.soak.services import SECRETS, SERVICE_SETTINGS
from benchmarks.soak.worker import Worker, warm_up
from forecasting.db import schema, tickers
from forecasting.db.database import plain_url
from forecasting.night import launch
from tests.support.google import NO_WAITING

SETTINGS = {
    "models": ",".join([*MODELS, "last_quote"]),
    **PRODUCTION,
    "layer_sizes": 8,
    "batch_tickers": 2,
    "database_timeout": 2,
    "marketaux_history_days": 3,
    **NO_WAITING,
    **SERVICE_SETTINGS,
}
_DAMAGE = {
    "cut short": "substr(weights, 1, (length(weights) * :place)::int)",
    "one byte": "set_byte(weights, floor(length(weights) * :place)::int, 167)",
    "gone": "''",
}


class Simulation:
    def __init__(self, folder: Path, data: Path | None) -> None:
        self.folder, self.server_home = folder, folder / "server"
        self.market = Market(data)
        self.veteran, self.victim = Worker(), Worker()
        """The veteran is never killed, so that a leak has the whole time to show."""
        self.memory = Memory()
        self.struck: Counter[str] = Counter()
        self.breaches: list[str] = []
        self.endings: dict[int, list[Done]] = {}
        """Of each night's runs, the evening's first."""
        self._usual = dict.fromkeys((False, True), Done("finished", [], statements=300, writes=100))
        """A healthy run, by whether it is the morning's."""
        self._cut_off = False
        self._overwritten: dict[str, pd.DataFrame] = {}

    def __enter__(self) -> Simulation:
        warm_up()
        with ExitStack() as stack:
            stack.callback(postgres.stop, self.server_home)
            for worker in (self.veteran, self.victim):
                stack.enter_context(closing(worker))
            self.server = postgres.start(self.server_home)
            relaxed = ("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")  # the machine stays up
            postgres.administer(self.server, *relaxed, "CREATE DATABASE soak")
            schema.upgrade(self.engine("soak"))
            with self.engine("soak").begin() as connection:
                tickers.add_missing(connection, list(map(tickers.Ticker, SYMBOLS)), healthy_night(0).evening)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def engine(self, database: str) -> Engine:
        return create_engine(self.server.set(database=database), poolclass=NullPool)

    def copy_database(self, name: str) -> None:
        idle = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'soak'"
        postgres.administer(self.server, idle, f"CREATE DATABASE {name} TEMPLATE soak")

    def job(self, night: Night, database: str = "soak", morning: bool = False) -> Job:
        url = plain_url(self.server.set(database=database, password=SECRETS["database"]), with_password=True)
        settings = SETTINGS | {"database_url": url, "home": self.folder / "home"}
        environment = {f"FORECAST_{name.upper()}": str(value) for name, value in settings.items()}
        environment |= {name: value for name, value in os.environ.items() if name.startswith("PREFECT_")}
        environment["PREFECT_LOGGING_TO_API_ENABLED"] = "true"
        call = (
            ("run", *["--morning"] * morning)
            if night.through_prefect
            else launch.Night(morning=morning, alerts=True)
        )
        moment, offers = night.morning if morning else night.evening, self.market.offers(night, morning)
        return Job(night, call, moment, environment, self.log(night), offers, self.server_home)

    def log(self, night: Night) -> Path:
        return self.folder / f"night-{night.number}.log"

    def live_through(self, night: Night) -> list[str]:
        """Run the afternoon's errands and both editions, and check them. Returns the breaches."""
        errands = Errands(self, night)
        found = [*errands.import_book()] if night.number == 1 else []
        found += [breach for symbol in self._overwritten for breach in errands.take_back(symbol)]
        struck = {*self.market.live_through(night)}
        found += errands.run()
        struck |= {*errands.struck, *self._damage_weights(night)}
        self._overwritten = errands.overwritten
        ended = last = self._evening(night)
        if not night.has("skipped", "started late"):
            last = self._run(self.job(night, morning=True), morning=True)
            ended = ended + last
        self.endings[night.number] = ended
        of_the_schedule = night.of("skipped") or night.of("wrong setting")
        struck |= {*(of_the_schedule or night.of("started late", "two at once", "another folder"))}
        struck |= {fault for done in ended for fault in done.struck}
        self.struck.update(fault.kind for fault in struck)
        if last:
            self._cut_off = any(f.kind in ("killed", "postgres") for done in last for f in done.struck)
        self._night, self._before = night, self.memory
        with self.aftermath() as state:
            found += [f"{check.__name__}: {breach}" for check in INVARIANTS for breach in check(state)]
            self.memory = state.after
        found = [f"night {night.number}, {breach}" for breach in found]
        self.breaches += found
        return found

    @contextmanager
    def aftermath(self, *changes: str) -> Iterator[Aftermath]:
        """The state after the latest night. Any `changes` are SQL, undone afterwards."""
        night, truth = self._night, self.market.truth(self._night.evening) | self._overwritten
        files = [
            self.log(night),
            self.folder / "elsewhere" / self.log(night).name,
            self.folder / "home" / "reports" / "soak" / "latest.html",
            self.server_home / "postgres" / "server.log",
        ]
        with self.engine("soak").connect() as connection:
            for change in changes:
                connection.execute(text(change))
            memories = self._before, Memory.of(connection, night)
            yield Aftermath(night, connection, *memories, truth, self.market.trading, self._cut_off, files)

    def _evening(self, night: Night) -> list[Done]:
        job = self.job(night)
        if skipped := night.of("skipped"):
            one_ticker = launch.Night(symbols=[skipped[0].ticker], alerts=True)
            return [self.veteran.do(replace(job, call=one_ticker))] if skipped[0].variant else []
        if night.has("wrong setting"):
            wrong = job.environment | {"FORECAST_HORIZONS": "1,5,soon"}
            return [self.veteran.do(replace(job, call="served", environment=wrong))]
        if night.has("another folder") and self.memory.live:  # as under cron, without the user's variables
            (folder := self.folder / "elsewhere").mkdir(exist_ok=True)
            unset = {f"FORECAST_{name.upper()}" for name in ("models", "layer_sizes", *PRODUCTION)}
            bare = {name: value for name, value in job.environment.items() if name not in unset}
            job = replace(job, environment=bare, log=folder / job.log.name)
        return self._run(job, morning=False)

    def _run(self, job: Job, morning: bool) -> list[Done]:
        night = job.night
        faults = [
            f for f in night.of("killed", "ctrl-c", "postgres") if (f.variant == "in the morning") == morning
        ]
        workers = [self.veteran, self.victim][:: -1 if any(f.kind == "killed" for f in faults) else 1]
        workers[0].begin(
            replace(job, blows=tuple(self._blow(fault, self._usual[morning]) for fault in faults))
        )
        if is_doubled := night.has("two at once") and not morning:
            workers[1].begin(replace(job, call=launch.Night(alerts=True)))
        ended = [worker.wait() for worker in workers[: 1 + is_doubled]]
        if night.has("postgres"):
            postgres.start(self.server_home)
        if not night.faults:
            self._usual[morning] = ended[0]
        return ended

    def _blow(self, fault: Fault, usual: Done) -> Blow:
        if fault.kind == "postgres":
            return Blow(fault, 1 + int(fault.place * usual.writes), WRITES)
        return Blow(fault, 1 + int(fault.place * usual.statements))

    def _damage_weights(self, night: Night) -> Iterator[Fault]:
        """A ticker's own in every version, or else those that all share."""
        for fault in (fault for fault in night.faults if fault.kind == "damaged weights"):
            table, which = (
                ("ticker_weights", "symbol = :symbol") if fault.symbol else ("model_versions", "true")
            )
            change = f"UPDATE {table} SET weights = {_DAMAGE[fault.variant]} WHERE {which} AND weights <> ''"
            with self.engine("soak").begin() as connection:
                if connection.execute(text(change), {"symbol": fault.symbol, "place": fault.place}).rowcount:
                    yield fault
