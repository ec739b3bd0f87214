"""Setting up a process for a run, and the helpers that share a large one."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any

HandOver = Callable[[Callable[[], Any]], Future[Any]]
"""Offers work to the helpers. It can be cancelled until one of them takes it."""

_LARGEST_KEPT_BLOCK = 30 * 2**20


def collect_garbage_rarely() -> None:
    """Imports make a million objects that all stay, and searching them took a fifth of each start."""
    gc.set_threshold(50_000)


def tuned_for_small_arrays() -> AbstractContextManager[Any]:
    """Holds BLAS to one thread, since its idle ones spin on the cores that others need."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    # Once a block this large is freed, glibc keeps smaller ones instead of fetching fresh pages for each.
    np.empty(_LARGEST_KEPT_BLOCK, np.uint8)
    return threadpool_limits(1, "blas")


@contextmanager
def helper_processes(count: int) -> Iterator[HandOver]:
    """The block's end waits for work that they have taken. An error, Ctrl-C or a kill ends them at once."""
    # Unlike the standard library's, these do not run a user's script again as they start.
    from loky import ProcessPoolExecutor

    helpers = ProcessPoolExecutor(count, initializer=_begin, initargs=(os.getpid(),))
    feeders = ThreadPoolExecutor(count)  # the helpers' own queue would claim work before they are free
    try:
        yield lambda work: feeders.submit(lambda: helpers.submit(_perform, work).result())
        feeders.shutdown(cancel_futures=True)
    finally:
        feeders.shutdown(wait=False, cancel_futures=True)
        helpers.shutdown(kill_workers=True)


def _begin(parent: int) -> None:
    def end_with_parent() -> None:
        """A run's locks die with it, so nothing may write for it afterwards."""
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C
    collect_garbage_rarely()
    threading.Thread(target=end_with_parent, daemon=True).start()


def _perform(work: Callable[[], Any]) -> Any:
    with tuned_for_small_arrays():
        return work()
