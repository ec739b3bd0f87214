"""The pipeline's steps as Prefect tasks, in this process or on a Dask cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import repeat
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import deployment, flow_run
from prefect.task_runners import TaskRunner

from flows.calls import Caller
from forecasting.core.errors import ForecastError
from forecasting.core.processes import tuned_for_small_arrays
from forecasting.core.settings import Settings
from forecasting.core.steps import Steps


def this_flow() -> Caller:
    return Caller(flow_run.id, bool(deployment.id), task_steps)


def _perform(work: Callable[[], Any]) -> Any:
    return work()


def _task(name: str) -> Task[..., Any]:
    return Task(_perform, name=name, cache_policy=NO_CACHE, persist_result=False)


class TaskSteps(Steps):
    def here[Result](self, name: str, work: Callable[[], Result]) -> Result:
        return _task(name)(work)


class ClusterSteps(TaskSteps):
    """Dask hands the work of a worker that dies to another."""

    def __init__(self, runner: TaskRunner[Any]):
        self.runner = runner

    @contextmanager
    def shared_by(self, processes: int) -> Iterator[Steps]:
        yield self

    def anywhere[Result](
        self, name: str, works: Sequence[Callable[[], Result]], groups: Sequence[str] = ()
    ) -> Iterator[Result | Exception]:
        keys, grouped = groups or range(len(works)), defaultdict(list)
        for key, work in zip(keys, works, strict=True):
            grouped[key].append(work)
        futures = {
            key: self.runner.submit(_task(name), {"work": partial(_in_turn, name, group)})
            for key, group in grouped.items()
        }
        endings: dict[object, Iterator[Result | Exception]] = {}
        for key in keys:
            if key not in endings:
                try:
                    endings[key] = iter(futures[key].result())
                except Exception as error:
                    endings[key] = repeat(error)
            yield next(endings[key])


def _in_turn[Result](name: str, works: Sequence[Callable[[], Result]]) -> list[Result | Exception]:
    with tuned_for_small_arrays():
        return list(Steps().anywhere(name, works))


@contextmanager
def task_steps(settings: Settings) -> Iterator[Steps]:
    if settings.dask_address is None:
        yield TaskSteps()
        return
    from prefect_dask import DaskTaskRunner

    with ExitStack() as stack:
        try:
            runner = stack.enter_context(
                DaskTaskRunner(address=settings.dask_address, client_kwargs={"timeout": 10})
            )
            runner.client.wait_for_workers(1, timeout=60)
        except OSError as error:
            raise ForecastError(
                f"The Dask cluster at {settings.dask_address} is of no use: {error}"
            ) from None
        yield ClusterSteps(runner)
