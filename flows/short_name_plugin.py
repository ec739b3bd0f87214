"""Lets the `prefect` command find `forecast serve`, and take a deployment's short name.

Prefect loads this while it is being imported, in every process, before its command line is read.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prefect.plugins import register_hook

if TYPE_CHECKING:
    from prefect.plugins import HookContext

_SHORT_NAMES = ("nightly-forecast", "backfill", "collect-trends")
_OPTIONS_TAKING_A_NAME = ("--tag", "--flow-run-name")


@register_hook
def setup_environment(*, ctx: HookContext) -> None:
    if Path(sys.argv[0]).name != "prefect" or sys.argv[1:2] == ["server"]:
        return
    sys.argv[1:] = with_full_name(sys.argv[1:])
    served = _served()
    if served and ctx.api_url in (None, served["PREFECT_API_URL"]):
        os.environ.update(served)
    elif not ctx.api_url and sys.argv[1:3] == ["deployment", "run"]:
        sys.stderr.write("No `forecast serve` was found running: start it first, or use `forecast run`.\n")


def with_full_name(arguments: list[str]) -> list[str]:
    if arguments[:2] != ["deployment", "run"]:
        return arguments
    return [
        f"{word}/{word}" if word in _SHORT_NAMES and before not in _OPTIONS_TAKING_A_NAME else word
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]


def _served() -> dict[str, str] | None:
    from flows.served import find_served
    from forecasting.core.errors import UsageError
    from forecasting.core.settings import load_settings

    with suppress(UsageError):
        return find_served(Path.cwd()) or find_served(load_settings().home / "prefect")
    return None
