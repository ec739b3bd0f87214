"""`forecast compare`, `forecast promote` and `forecast experiments`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows import clock
from flows.cli.common import SetOption, open_store, out, parse_overrides
from flows.cli.running import Models
from flows.cli.tables import print_table
from forecasting.core.errors import UsageError
from forecasting.core.labels import DEFAULT

if TYPE_CHECKING:
    import pandas as pd

app, group = typer.Typer(), typer.Typer()


@app.command()
def compare(
    label: Annotated[str, typer.Argument(help="The label to judge.")],
    versus: Annotated[str, typer.Argument(help="The label to judge it against.")] = DEFAULT,
    symbol: Annotated[str | None, typer.Option(help="One ticker, not all together.")] = None,
) -> None:
    """Test whether one label's forecasts were better than another's, on the same tickers and days."""
    from forecasting.core.symbols import clean_symbol
    from forecasting.db.tables.base import POOLED
    from forecasting.night.experiments import comparing

    tests = comparing.compare(open_store()[1], label, versus, clock.now())
    shown = tests[tests["symbol"] == (clean_symbol(symbol) if symbol else POOLED)]
    if shown.empty:
        raise UsageError(f"These labels share no scored forecast of {symbol}")
    _print_tests(shown, label, versus)
    out.print("In SQL, also by ticker: label_comparisons.", style="dim")


@app.command()
def promote(
    label: Annotated[str | None, typer.Argument(help="An experiment.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest promotion.")] = False,
) -> None:
    """Make an experiment's settings the default's from the next run on, and record the evidence."""
    from forecasting.night.experiments import promotion

    if undo:
        label, changes = promotion.undo_promotion(open_store()[1], clock.now(), label)
        _print_changes(f"Undid the promotion of '{label}'.", changes)
        return
    if label is None:
        raise UsageError("Name the label to promote: `forecast experiments list` shows them")
    done = promotion.promote(open_store()[1], label, clock.now())
    if not done.evidence.empty:
        _print_tests(done.evidence, label, DEFAULT)
    for note in done.notes:
        out.print(note, style="yellow")
    _print_changes(f"\nPromoted '{label}'.", done.changes)
    out.print("The table promotions records it. To take it back: forecast promote --undo", style="dim")


@group.command("list")
def list_labels() -> None:
    """List the labels, what they hold, and how their settings differ from the default's."""
    from sqlalchemy import text

    from forecasting.core.labels import evening_of
    from forecasting.night.production import Production, in_words
    from forecasting.night.variants import own_settings

    lines = []
    with open_store()[1].connect() as connection:
        usual = Production.read(connection, is_deployed=False).settings({}).on_record()
        query = "SELECT * FROM labels ORDER BY evening_of(label) <> 'default', label"
        for row in connection.execute(text(query)).all():
            evening = evening_of(row.label)
            own = {} if evening == DEFAULT else own_settings(connection, evening, is_backfill=False)
            lines.append(
                [
                    row.label,
                    "nightly" if row.nightly else "promoted" if row.promoted_at else "",
                    *(f"{count:,}" for count in (row.live, row.late, row.backfill)),
                    f"{row.first_day} to {row.last_day}" if row.first_day else "",
                    row.last_run or "",
                    in_words({name: value for name, value in own.items() if value != usual[name]}),
                ]
            )
    print_table(
        ["Label", "State", "Live", "Late", "Backfill", "Days", "Last run", "Differs"], lines, [2, 3, 4]
    )


@group.command()
def start(label: str, models: Models = None, set_: SetOption = None) -> None:
    """Run an experiment after each run of the default, also under `forecast serve`."""
    from flows.parameters import flags_from
    from forecasting.night.experiments import nightly

    flags = flags_from(parse_overrides(set_), models=models)
    for note in nightly.start(open_store(flags)[1], label, flags, clock.now()).notes:
        out.print(note)
    out.print(f"'{label}' now runs after each run of the default, until `forecast experiments stop`.")


@group.command()
def stop(label: str) -> None:
    """Stop running an experiment each night. Its record stays."""
    from forecasting.night.experiments import nightly

    nightly.stop(open_store()[1], label, clock.now())
    out.print(f"'{label}' no longer runs each night.")


@group.command()
def delete(label: str) -> None:
    """Delete an experiment's replayed and late forecasts and their models. Live forecasts stay."""
    from forecasting.night.experiments.deleting import delete_label

    deleted = delete_label(open_store()[1], label)
    kept = f" Its {deleted.live_kept:,} live forecasts stay, as all do." if deleted.live_kept else ""
    out.print(f"Deleted '{label}' with {deleted.forecasts:,} forecasts.{kept}")


def _print_tests(tests: pd.DataFrame, label: str, versus: str) -> None:
    def line(row: Any) -> list[str]:
        is_early = row.verdict == "too early"
        return [
            row.kind,
            row.model + "*" * row.first_choices,
            row.versus,
            str(row.horizon),
            f"{row.n:,}",
            f"{1e4 * row.loss:.2f}",
            f"{1e4 * row.versus_loss:.2f}",
            f"{row.effect:+z.2%}",
            "" if is_early else f"{row.effect_low:+z.2%} to {row.effect_high:+z.2%}",
            row.verdict,
        ]

    out.print(f"'{label}' against '{versus}'", style="bold")
    headers = [
        "Kind",
        "Model",
        "Against",
        "Days",
        "Pairs",
        "Loss",
        "Its loss",
        "Saved",
        "95% interval",
        "Verdict",
    ]
    print_table(headers, map(line, tests.itertuples()), range(3, 9))
    out.print(
        "Losses are pinball, in basis points. * The models that the two labels would serve.", style="dim"
    )


def _print_changes(heading: str, changes: dict[str, tuple[Any, Any]]) -> None:
    from forecasting.night.production import as_typed

    out.print(
        f"{heading} From the next run on:" if changes else f"{heading} No setting changes.", style="bold"
    )
    for name, (old, new) in changes.items():
        out.print(f"  {name}: {as_typed(old)} -> {as_typed(new)}")
