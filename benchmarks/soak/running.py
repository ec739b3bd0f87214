"""Inside a worker: one job, with the faults that strike from within."""

import gc
import logging
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from unittest import mock

import apprise
import numpy as np
import psutil
from sqlalchemy import Engine, event

from benchmarks.soak import postgres
from benchmarks.soak.job import WRITES, Done, Job
from benchmarks.soak.plan import Fault
from benchmarks.soak.services import Services, stand_ins
from flows import clock
from flows.cli import main
from flows.nightly import nightly_forecast
from flows.prefect_setup import prefect_environment
from forecasting.core.calendars import get_calendar
from forecasting.core.settings import load_settings
from forecasting.db.database import open_database
from forecasting.models import pooled
from forecasting.models.network import training
from forecasting.models.registry import warm_up
from forecasting.night.backfill_call import Backfill
from forecasting.night.launch import Launcher
from forecasting.night.variants import choose_variant

warm_up()
get_calendar("XNYS")
apprise.Apprise("json://localhost")
gc.freeze()


def serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without it
    chatter = logging.StreamHandler(sys.stderr)
    logging.getLogger("urllib3").addHandler(chatter)  # it logs each URL, so a token would show
    logging.getLogger("urllib3").setLevel(logging.DEBUG)
    with stand_ins() as services, suppress(EOFError):
        while True:
            pipe.send(_Attempt(pipe.recv(), services, pipe).run())


class _Attempt:
    def __init__(self, job: Job, services: Services, pipe: Connection) -> None:
        self.job, self.services, self.pipe = job, services, pipe
        self.began = time.process_time()
        self.seen: Counter[str] = Counter()
        self.struck: list[Fault] = []
        self._restart = threading.Thread(target=postgres.start, args=[job.server_home])

    def run(self) -> Done:
        job = self.job
        os.chdir(job.log.parent)
        with job.log.open("a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        self.services.open_for(job)
        now = mock.patch.object(clock, "now", lambda: job.moment)
        with prefect_environment(job.environment), now, self._faults():
            try:
                ending = self._call()
            except BaseException as error:
                traceback.print_exc()
                ending = type(error).__name__
        if self._restart.is_alive():
            self._restart.join()
        sys.stdout.flush()
        return self._done(ending)

    def _done(self, ending: str) -> Done:
        struck, taken = self.struck + self.services.struck(), time.process_time() - self.began
        gc.collect()
        memory = psutil.Process().memory_info()
        size = (memory.rss - getattr(memory, "shared", 0)) / 2**20
        return Done(ending, struck, self.seen[""], self.seen[WRITES], taken, size, len(gc.get_objects()))

    def _call(self) -> str:
        call = self.job.call
        if isinstance(call, tuple):
            return _command(call)
        if call == "served":
            nightly_forecast()
            return "finished"
        engine, flags = open_database(load_settings()), self.job.flags
        launcher = Launcher(engine, clock.now, print)
        try:
            if isinstance(call, Backfill):
                outcome = launcher.backfill(choose_variant(engine, call.label, flags, is_backfill=True), call)
            else:
                outcome = launcher.night(choose_variant(engine, "default", flags), call, flags)
        finally:
            engine.dispose()
        print(*outcome.problems, outcome.headline, sep="\n")
        return "failed" if outcome.errors else "finished"

    @contextmanager
    def _faults(self) -> Iterator[None]:
        with ExitStack() as stack:
            listener = self._after_statement
            event.listen(Engine, "after_cursor_execute", listener)
            stack.callback(event.remove, Engine, "after_cursor_execute", listener)
            for fault in self.job.night.faults:
                if fault.kind == "training yields NaN":
                    stack.enter_context(self._poisoned(fault))
            yield

    def _poisoned(self, fault: Fault):
        """The real code then works on NaN: an update reads it, or a tuning ends in it."""
        hidden, tune = training.hidden_units, pooled.fit_own_weights

        def spoil(numbers: np.ndarray) -> np.ndarray:
            self.struck.append(fault)
            return numbers * np.float32("nan")

        if fault.variant == "network":
            return mock.patch.object(training, "hidden_units", lambda *arguments: spoil(hidden(*arguments)))
        return mock.patch.object(pooled, "fit_own_weights", lambda *arguments: spoil(tune(*arguments)))

    def _after_statement(self, connection, cursor, statement, *rest) -> None:
        if threading.current_thread() is self._restart:
            return
        patterns = {"", WRITES, *(blow.pattern for blow in self.job.blows)}
        matched = [pattern for pattern in patterns if re.search(pattern, statement)]
        self.seen.update(matched)
        for blow in self.job.blows:
            if blow.pattern in matched and self.seen[blow.pattern] == blow.nth:
                self.struck.append(blow.fault)
                self._strike(blow.fault)

    def _strike(self, fault: Fault) -> None:
        if fault.kind == "killed":
            self.pipe.send(self._done("killed"))
            signal.raise_signal(signal.SIGKILL)
        elif fault.kind == "ctrl-c":
            signal.raise_signal(signal.SIGINT)
        else:
            postgres.crash(self.job.server_home)
            if fault.variant == "restarted":
                self._restart.start()


def _command(arguments: tuple[str, ...]) -> str:
    with mock.patch.object(sys, "argv", ["forecast", *arguments]):
        try:
            main()
        except SystemExit as ended:
            return f"exit {ended.code}"
    return "no exit status"
