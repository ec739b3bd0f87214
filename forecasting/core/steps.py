"""How a run's steps are carried out: plainly here, in several processes, or as tasks by the flows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from forecasting.core.errors import DatabaseLostError
from forecasting.core.processes import HandOver, helper_processes


class Steps:
    def here[Result](self, name: str, work: Callable[[], Result]) -> Result:
        """Work that must stay in this process, such as fetching, whose rate limits are shared."""
        return work()

    def anywhere[Result](
        self, name: str, works: Sequence[Callable[[], Result]], groups: Sequence[str] = ()
    ) -> Iterator[Result | Exception]:
        """Independent pieces of work that can be pickled and repeated. Yields how each ended, in order.

        Those with the same name in `groups` have work in common, so a cluster gives them to one worker.
        """
        return (_result_or_error(partial(self.here, name, work)) for work in works)

    def meanwhile(self, work: Callable[[], object]) -> None:
        """A head start for a later step, if another process is free. Its failure is left to that step."""

    @contextmanager
    def shared_by(self, processes: int) -> Iterator[Steps]:
        """These steps, with further processes for the length of the block."""
        with ExitStack() as stack:
            steps = self
            if processes > 1:
                with suppress(OSError, NotImplementedError):  # some sandboxes have no semaphores
                    steps = _SharedSteps(self, stack.enter_context(helper_processes(processes - 1)))
            yield steps


@dataclass(frozen=True)
class _SharedSteps(Steps):
    alone: Steps
    hand_over: HandOver

    def anywhere[Result](
        self, name: str, works: Sequence[Callable[[], Result]], groups: Sequence[str] = ()
    ) -> Iterator[Result | Exception]:
        """The helpers start from the last, and this process from the first, until they meet."""
        offers = [self.hand_over(partial(_result_or_error, work)) for work in reversed(works)]
        for work, offer in zip(works, reversed(offers), strict=True):
            # A helper that died or could not start most likely lacked memory, and one process needs less.
            if offer.cancel() or offer.exception():
                yield _result_or_error(partial(self.alone.here, name, work))
            else:
                yield offer.result()

    def meanwhile(self, work: Callable[[], object]) -> None:
        self.hand_over(work)


def _result_or_error[Result](work: Callable[[], Result]) -> Result | Exception:
    try:
        return work()
    except Exception as error:
        return error


@contextmanager
def ahead_of_use[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Iterator[Result]]:
    """The results in order, from a thread that works on while the caller uses the earlier ones."""
    thread = ThreadPoolExecutor(1)
    try:
        yield thread.map(work, items) if len(items) > 1 else map(work, items)
    finally:
        thread.shutdown(cancel_futures=True)


def isolating_faults[Item, Result](
    items: Sequence[Item],
    work: Callable[[Sequence[Item]], list[Result]],
    on_fault: Callable[[Item, Exception], None],
) -> list[Result]:
    """Do the work on all items at once; if that fails, halve until the items at fault stand alone."""
    if not items:
        return []
    try:
        return work(items)
    except DatabaseLostError:  # no item's fault
        raise
    except Exception as error:
        if len(items) == 1:
            on_fault(items[0], error)
            return []
    half = len(items) // 2
    return isolating_faults(items[:half], work, on_fault) + isolating_faults(items[half:], work, on_fault)


def batches[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[first : first + size] for first in range(0, len(items), size)]
