"""What `explain`, `tune` and `study` print."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from flows.cli.common import err, out
from flows.cli.tables import print_table

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial
    from sqlalchemy import Row

    from forecasting.night.explain import Explanation
    from forecasting.research.studies.page import Findings
    from forecasting.research.tune import Tuned

_NOTABLE_WIDTH, _NOTABLE_MEDIAN = 0.01, 0.0001
_CLEAR = 1.5  # margins: among some twenty intervals, one is past its own by chance
_BEST_TRIALS = 5


def print_explanation(explanation: Explanation) -> None:
    from forecasting.inputs.registry import INPUTS

    first = explanation.forecasts[0]
    following = {each.label for each in INPUTS.values() if each.follows_the_close}
    out.print(
        f"{explanation.symbol} by {first.model}, from the close of {first.as_of} ({first.last_close:.6g}),"
        " in the evening edition",
        style="bold",
    )
    for made in explanation.forecasts:
        low, median, high = (price / made.last_close - 1 for price in (made.q10, made.q50, made.q90))
        out.print(f"\n{_days(made.horizon)} ahead: median {median:+.2%}, 80% band {low:+.1%} to {high:+.1%}")
        for sentence in _sentences([row for row in explanation.effects if row.horizon == made.horizon]):
            out.print(f"  {sentence}")
    out.print("\nEach input's effect on the band's width and on the median:")
    _by_input(
        explanation.effects,
        "width_effect",
        lambda row: f"{row.width_effect:+z6.1%} {row.median_effect:+z7.3%}",
    )
    if rows := explanation.importance:
        days = f"{min(row.first_day for row in rows)} to {max(row.last_day for row in rows)}"
        tickers = max(row.tickers for row in rows)
        out.print(
            f"\nOverall, the rise in loss without each input (held-out days {days}, tickers: {tickers})"
        )
        _by_input(rows, "loss_increase", lambda row: _interval(row.loss_increase, row.margin))
        for verb, sign in (("helps", 1), ("hurts", -1)):
            clear = {
                row.input: None
                for row in rows
                if row.margin is not None and sign * row.loss_increase > _CLEAR * row.margin
            }
            if clear or sign > 0:
                out.print(
                    f"Clearly {verb} at some horizon: {'; '.join(clear) or 'none that these days can show'}."
                )
    if any(row.input in following for row in explanation.effects):
        out.print(
            "\nWhat has happened since the close is already in the opening price: it is no trading edge."
        )
    out.print("\nThis describes the model, not the market. In SQL: explanations, input_effects.", style="dim")


def _sentences(effects: Sequence[Row[Any]]) -> list[str]:
    sentences = []
    for row in sorted(effects, key=lambda row: -abs(row.width_effect))[:3]:
        if abs(row.width_effect) >= _NOTABLE_WIDTH:
            how = "wider" if row.width_effect > 0 else "narrower"
            sentences.append(f"{row.input.capitalize()} made the band {abs(row.width_effect):.0%} {how}.")
    mover = max(effects, key=lambda row: abs(row.median_effect), default=None)
    if mover and abs(mover.median_effect) >= _NOTABLE_MEDIAN:
        how = "raised" if mover.median_effect > 0 else "lowered"
        sentences.append(f"{mover.input.capitalize()} {how} the median by {abs(mover.median_effect):.2%}.")
    return sentences or ["No input changed it much: an ordinary day."]


def _by_input(rows: Sequence[Row[Any]], size: str, cell: Callable[[Row[Any]], str]) -> None:
    """A line per input, the largest at the shortest horizon first, and a column per horizon."""
    horizons, cells = (
        sorted({row.horizon for row in rows}),
        {(row.input, row.horizon): cell(row) for row in rows},
    )
    names = dict.fromkeys(
        row.input for row in sorted(rows, key=lambda row: (row.horizon, -abs(getattr(row, size))))
    )
    lines = ([name, *(cells.get((name, horizon), "") for horizon in horizons)] for name in names)
    print_table(["Input", *map(_days, horizons)], lines, range(1, len(horizons) + 1))


def print_trial(trial: FrozenTrial) -> None:
    result = trial.user_attrs.get("failure") or f"loss {trial.value:+.3%}"
    err.print(f"Trial {trial.number + 1}: {result}  {_choices(trial.params)}", style="dim")


def print_tuned(tuned: Tuned) -> None:
    earlier = f", {tuned.resumed} of them from earlier calls" if tuned.resumed else ""
    count = len(tuned.trials)
    out.print(f"{tuned.model}: {count} trial{'s' * (count > 1)}{earlier}", style="bold")
    out.print(
        f"Searched on {tuned.folds[0].first} to {tuned.folds[-1].last}. Loss against the current settings:"
    )
    best = ([f"{trial.value:+.3%}", _choices(trial.params)] for trial in tuned.trials[:_BEST_TRIALS])
    print_table(["Loss", "Settings"], best, [0])
    out.print(f"\nThe winner on {tuned.final.first} to {tuned.final.last}, which the search never saw:")
    changes = {
        **{_days(horizon): change for horizon, change in tuned.by_horizon.items()},
        "all": tuned.overall,
    }
    print_table(
        ["Ahead", "Loss, 95% interval"], ([name, _interval(*change)] for name, change in changes.items()), [1]
    )
    out.print(f"\n{_verdict(tuned)}", style="bold")
    if tuned.changes:
        out.print(f"To watch the winner live: forecast experiments start {tuned.label}")
        out.print(f"To adopt it: forecast promote {tuned.label}")
        out.print("Or put in forecast.toml:\n")
        for name, value in tuned.changes.items():
            out.print(f"{name} = {json.dumps(value)}")
    out.print(f"\nThe trials are in {tuned.journal}; the same command carries on from them.", style="dim")


def _verdict(tuned: Tuned) -> str:
    if not tuned.changes:
        return "The current settings won the search: keep them."
    if math.isnan(tuned.overall.margin):
        return "The later days are too few to tell: keep the current settings."
    if not tuned.overall.is_clear:
        return "The difference could be chance: keep the current settings."
    if tuned.overall.size > 0:
        return "The winner is clearly worse on later days: keep the current settings."
    return "The winner is clearly better on later days: adopt it."


def print_findings(findings: Findings) -> None:
    from forecasting.research.studies.page import HEADERS

    out.print(findings.title, style="bold")
    for contest in findings.contests:
        out.print(f"\n{contest.title}")
        print_table(HEADERS, contest.rows(), range(1, len(HEADERS) - 1))


def _interval(size: float, margin: float | None) -> str:
    return f"{size:+z.2%} ± " + ("    ?" if margin is None or math.isnan(margin) else f"{margin:.2%}")


def _choices(choices: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in choices.items())


def _days(horizon: int) -> str:
    return f"{horizon} day{'s' * (horizon > 1)}"
