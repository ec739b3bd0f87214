"""What the commands share. Imports stay inside functions, so that `--help` is quick."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from flows import clock
from forecasting.core.errors import ForecastError, Problem, UsageError

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from forecasting.core.run import Run
    from forecasting.core.settings import Settings


# Markup is off: names, headlines and messages are users' text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Override a setting; may be repeated.")
]

_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}
_MOST_PROBLEMS_SHOWN = 12
_ADDING_DATA = ("add", "import", "sentiment")


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    overrides = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, not '{assignment}'")
        overrides[name.strip().lower().replace("-", "_")] = value.strip()
    return overrides


def open_store(flags: Mapping[str, Any] | None = None, create: bool = False) -> tuple[Settings, Engine]:
    """Only a command that adds data may `create`: in the wrong folder, any other would find it empty."""
    from forecasting.core.settings import load_settings
    from forecasting.db.database import open_database

    settings = load_settings(flags)
    return settings, open_database(settings, create)


def use_demo_database(fresh: bool = False) -> None:
    """Point this process at the demo's database."""
    from forecasting.core.settings import load_settings
    from forecasting.db.database import existing_sibling, plain_url, sibling_database

    settings, name = load_settings(), "forecast_demo"
    url = sibling_database(settings, name, fresh) if fresh else existing_sibling(settings, name)
    if url is None:
        raise ForecastError("There is no demo database yet: `forecast demo` makes it")
    os.environ["FORECAST_DATABASE_URL"] = plain_url(url, with_password=True)


@contextmanager
def command_run(name: str, flags: Mapping[str, Any] | None = None) -> Iterator[Run]:
    """Record a command that writes as a run; show its problems, and exit with 1 if one is an error."""
    from forecasting.core.run import start_run
    from forecasting.db.runs import problems_of

    settings, engine = open_store(flags, create=name.partition(" ")[0] in _ADDING_DATA)
    with start_run(settings, engine, name, clock.now(), track) as run:
        yield run
    with engine.connect() as connection:
        problems = problems_of(connection, run.id)
    show_problems(problems, run.id)
    if any(problem.severity == "error" for problem in problems):
        raise typer.Exit(1)


def show_problems(problems: Iterable[Problem], run_id: int) -> None:
    worst_first = sorted(problems, key=lambda problem: -list(_STYLES).index(problem.severity))
    for problem in worst_first[:_MOST_PROBLEMS_SHOWN]:
        where = " ".join(str(part) for part in (problem.symbol, problem.date) if part)
        err.print(
            f"{problem.severity}: {where}{': ' if where else ''}{problem.message}",
            style=_STYLES[problem.severity],
        )
    if (hidden := len(worst_first) - _MOST_PROBLEMS_SHOWN) > 0:
        err.print(
            f'{hidden} more: forecast sql "SELECT * FROM problems WHERE run_id = {run_id}"', style="dim"
        )


def track[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """A progress bar on a terminal, and one plain line in a log."""
    from rich import progress

    if not err.is_terminal:
        err.print(f"{description}...")
        return items
    return progress.track(items, f"{description:<24}", total=total, console=err)
