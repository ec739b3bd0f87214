"""One run of the job: its settings, its moment in time and its record."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool
from sqlalchemy.exc import DBAPIError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from forecasting.core.errors import DatabaseLostError, Problem, describe
from forecasting.core.interrupts import remembering_interrupts, stop_if_asked
from forecasting.core.labels import DEFAULT
from forecasting.core.progress import Track, unwatched
from forecasting.core.settings import Settings
from forecasting.core.version import code_version
from forecasting.db import locks, runs
from forecasting.db.database import engine_at

_MOST_ATTEMPTS = 5


@dataclass(frozen=True)
class Run:
    id: int
    settings: Settings
    engine: Engine
    now: datetime
    """Read once, with a zone. Steps use it for every `known_at`, and never look at the clock."""
    track: Track = unwatched
    label: str = DEFAULT
    started: float = field(default_factory=time.time)
    seconds: dict[str, float] = field(default_factory=dict)
    _shared: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_on_worker, (self.id, self.settings, self.engine.url, self.now, self.label, self.started)

    def clock(self) -> datetime:
        """`now` plus the time that the run has taken, for deadlines that it could miss while working."""
        return self.now + timedelta(seconds=time.time() - self.started)

    def shared[Item](self, make: Callable[[Settings], Item]) -> Item:
        """The run's one object of a kind, such as a client whose rate limit all steps share."""
        if make not in self._shared:
            self._shared.setdefault(make, make(self.settings))
        return self._shared[make]

    def report(self, problems: Iterable[Problem]) -> None:
        """Every step's failure ends up here, so this is where a run waits out a restart of the database."""
        stop_if_asked()
        if found := list(problems):
            _record(self, lambda connection: runs.add_problems(connection, self.id, found, self.now))

    def through_outages[Item](self, work: Callable[..., Item], *arguments: Any) -> Item:
        """Work that is safe to repeat, done again if the database restarts under it."""
        for _ in range(_MOST_ATTEMPTS):
            try:
                return work(*arguments)
            except DBAPIError as error:
                if not is_outage(error):
                    raise
                _record(self, lambda connection: None)  # waits until it is back
        raise DatabaseLostError(f"The database kept going away during run {self.id}: run again")

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        stop_if_asked()
        began = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[step] = self.seconds.get(step, 0.0) + time.perf_counter() - began


def _run_on_worker(
    run_id: int, settings: Settings, url: URL, now: datetime, label: str, started: float
) -> Run:
    return Run(run_id, settings, engine_at(url, poolclass=NullPool), now, label=label, started=started)


@contextmanager
def start_run(
    settings: Settings,
    engine: Engine,
    flow: str,
    now: datetime,
    track: Track = unwatched,
    label: str = DEFAULT,
    scope: runs.Scope = "full",
    **details: Any,
) -> Iterator[Run]:
    """Record a run in `runs`, and how it ended: failed if it raised or reported an error.

    `details` are further columns of its row.
    """
    with locks.holder(engine) as holder:
        with engine.begin() as connection:
            runs.close_abandoned(connection, now)
            run_id = runs.begin(
                connection, flow, label, now, settings.on_record(), code_version(), scope, **details
            )
            locks.mark_alive(holder, run_id)
        run = Run(run_id, settings, engine, now, track, label)
        try:
            with remembering_interrupts():
                yield run
        except BaseException as error:
            stopped = not isinstance(error, Exception)
            reason = "Stopped before its end" if stopped else describe(error)
            try:
                run.report([Problem(None, flow, "error", reason)])
                _finish(run, interrupted=stopped)
            except DatabaseLostError, DBAPIError:  # the next run closes the record
                if is_outage(error):
                    raise
            raise
        _finish(run, interrupted=False)


def _finish(run: Run, interrupted: bool) -> None:
    _record(run, lambda connection: runs.finish(connection, run.id, run.clock(), run.seconds, interrupted))


def _record(run: Run, write: Callable[[Connection], None]) -> None:
    patience = stop_after_delay(run.settings.database_timeout)
    try:
        for attempt in Retrying(
            retry=retry_if_exception(is_outage), stop=patience, wait=wait_fixed(0.25), reraise=True
        ):
            with attempt, run.engine.begin() as connection:
                write(connection)
    except DBAPIError as error:
        if not is_outage(error):
            raise
        raise DatabaseLostError(
            f"The database went away during run {run.id}. What was written is kept: run again once it is back"
        ) from error


def is_outage(error: BaseException) -> bool:
    """A connection broke, or none could be made: then there is no answer of the server's to carry a code."""
    return isinstance(error, DBAPIError) and (
        error.connection_invalidated or getattr(error.orig, "pgcode", None) is None
    )
