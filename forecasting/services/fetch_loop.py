"""The one loop in which a service is asked about one thing after another."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from forecasting.core.errors import Problem
from forecasting.core.run import Run
from forecasting.services.pacing import GaveUpError


@dataclass(frozen=True)
class Unfinished[Item]:
    """The items whose turn never came, and the service's reason if it was given up on."""

    waiting: Sequence[Item] = ()
    reason: GaveUpError | None = None


def fetch_each[Item](
    run: Run,
    description: str,
    items: Sequence[Item],
    fetch: Callable[[Item], Iterable[Problem] | None],
    on_fault: Callable[[Item, Exception], Iterable[Problem] | None],
    enough: Callable[[], bool] = lambda: False,
) -> Unfinished[Item]:
    """Fetch in order, and report the problems that either function returns. A fault costs only its item."""
    for done, item in enumerate(run.track(items, description) if items else ()):
        try:
            problems = fetch(item)
        except GaveUpError as reason:
            return Unfinished(items[done:], reason)
        except Exception as error:
            problems = on_fault(item, error)
        run.report(problems or ())
        if enough():
            return Unfinished(items[done + 1 :])
    return Unfinished()
