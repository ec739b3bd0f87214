"""How a flow ends: its state, and the summary that Prefect shows."""

import re
from contextlib import suppress
from typing import Any

import httpx
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed, State

from forecasting.night.outcome import Outcome

_MOST_NAMED = 20


def conclude(outcome: Outcome) -> State[Any]:
    """Failed if any ticker did, however many others were forecast. The state's data is the `Outcome`."""
    with suppress(httpx.HTTPError):  # the work is done, whether or not Prefect hears of it
        create_markdown_artifact(_summary(outcome), description="Summary of the run")
    return (Failed if outcome.errors else Completed)(message=outcome.headline, data=outcome)


def _summary(outcome: Outcome) -> str:
    lines = [f"# {_plain(outcome.headline)}", "", "| Step | Seconds |", "|---|---|"]
    lines += [f"| {step} | {seconds:.1f} |" for step, seconds in outcome.seconds.items()]
    if worst_first := outcome.errors + [
        problem for problem in outcome.problems if problem.severity == "warning"
    ]:
        lines += [
            "",
            f"## Problems: {len(worst_first)}",
            "",
            "| Severity | Ticker | Step | Reason |",
            "|---|---|---|---|",
        ]
        for problem in worst_first[:_MOST_NAMED]:
            cells = (problem.severity, problem.symbol or "", problem.step, problem.message)
            lines.append(f"| {' | '.join(map(_plain, cells))} |")
    return "\n".join(lines)


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!#]", r"\\\g<0>", " ".join(text.split()))
