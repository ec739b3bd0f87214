"""Making sure that Ctrl-C, or SIGTERM, ends a run.

A library that is being imported, or is inside compiled code, can swallow the KeyboardInterrupt or turn it
into an ordinary error, which a night would take for one step's failure.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_asked: list[type[BaseException]] = []


class Terminated(BaseException):
    """By SIGTERM. Unlike Ctrl-C it may come with nobody watching, so a night alerts."""


def stop_if_asked() -> None:
    if _asked:
        raise _asked[0]


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Terminated


@contextmanager
def ending_on_sigterm() -> Iterator[None]:
    """For a command. A flow has Prefect's handler, and a user's script its own."""
    usual = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


@contextmanager
def remembering_interrupts() -> Iterator[None]:
    def remember(number: int, frame: FrameType | None) -> None:
        _asked.append(KeyboardInterrupt if number == signal.SIGINT else Terminated)
        stop_if_asked()

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: _terminate}
    ours = [number for number, handler in usual.items() if signal.getsignal(number) is handler]
    for number in ours:
        signal.signal(number, remember)
    try:
        yield
        stop_if_asked()
    except Exception:
        stop_if_asked()
        raise
    finally:
        for number in ours:
            signal.signal(number, usual[number])
        _asked.clear()
