"""`forecast import positions` and `forecast book`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from flows.cli import imports
from flows.cli.common import SetOption, command_run, open_store, out, parse_overrides
from flows.cli.tables import print_table
from forecasting.core.errors import UsageError

if TYPE_CHECKING:
    from sqlalchemy import Connection, Row

app = typer.Typer()


@imports.app.command("positions")
def import_positions(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV (also gzipped), Parquet or .xlsx.")],
    book: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default from a column, or else main. Picks one of many."),
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="What the book is counted in, such as USD or GBP.")
    ] = None,
    dates: Annotated[
        Literal["changes", "statements"] | None,
        typer.Option(help="Whether a date sets only the tickers that it names, or lists all that is held."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace all of the book's positions.")
    ] = False,
    columns: imports.Columns = None,
    header: imports.Header = None,
    sheet: imports.Sheet = None,
    date_order: imports.DateOrder = None,
    decimal: imports.Decimal = None,
    encoding: imports.Encoding = "utf-8",
    overrides: SetOption = None,
) -> None:
    """A book's positions: a symbol and a quantity at least. Negative is short."""
    if not file.is_file():
        raise UsageError(f"There is no file {file}")

    from forecasting.books.importing import Choices, file_kind
    from forecasting.inputs.importing import import_files

    kind = file_kind(Choices(book, currency, dates))
    flags = {
        "header": header,
        "sheet": sheet,
        "date_order": date_order,
        "decimal": decimal,
        "encoding": encoding,
    }
    options = imports.checked_options(kind.roles, None, columns, overwrite=overwrite, **flags)
    with command_run("import positions", parse_overrides(overrides)) as run:
        (result,) = import_files(run, kind, [file], options)
        if result.symbols:
            out.print(
                f"{file.name}: {imports.counts(result.saved)}. The next run or backfill writes the risk."
            )


@app.command("book")
def show_book(
    name: Annotated[str | None, typer.Argument(help="By default every book.")] = None,
    days: Annotated[
        int | None, typer.Option(help="The horizon of the holdings' table; by default the shortest.")
    ] = None,
) -> None:
    """Show a book's latest risk, and what each holding adds to it."""
    from forecasting.books import store

    _, engine = open_store()
    with engine.connect() as connection:
        names = store.book_names(connection)
        if name is not None and name not in names:
            raise UsageError(
                f"There is no book {name!r}" + (f". There are: {', '.join(names)}" if names else "")
            )
        if not names:
            out.print("No books yet: `forecast import positions FILE` makes one.")
        for each in [name] if name else names:
            _print_book(connection, each, days)


def _print_book(connection: Connection, name: str, days: int | None) -> None:
    from forecasting.books import store

    if not (risks := store.latest_risk(connection, name)):
        out.print(f"{name}: no risk yet. `forecast run` writes it, once its holdings have prices.")
        return
    chosen = next((risk for risk in risks if days in (None, risk.horizon)), None)
    if chosen is None:
        raise UsageError(
            f"--days takes one of its horizons: {', '.join(str(risk.horizon) for risk in risks)}"
        )

    def money(amount: float) -> str:
        return f"{amount:z,.{0 if chosen.gross >= 10_000 else 2}f}"

    edition = "evening" if chosen.label == "default" else chosen.label
    out.print(
        f"\n{name}: {money(chosen.value)} {chosen.currency} net and {money(chosen.gross)} gross"
        f" at the close of {chosen.as_of} ({chosen.kind}, {edition})\n"
    )
    if warnings := _warnings(chosen, store.has_changed_since(connection, chosen)):
        out.print("\n".join(warnings) + "\n", style="yellow")
    rows = (
        [
            str(risk.horizon),
            money(risk.q50),
            f"{money(risk.q10)} to {money(risk.q90)}",
            *map(money, (risk.var_95, risk.var_99, risk.es_975)),
            f"{risk.below_q01:.1%} of {risk.n:,} {risk.record_kind}" if risk.n else "no record yet",
        ]
        for risk in risks
    )
    print_table(
        ["Days", "Median", "80% band", "VaR 95%", "VaR 99%", "ES 97.5%", "VaR 99% broken"], rows, range(6)
    )
    parts = store.contributions(connection, chosen)
    out.print(f"\nWhat each holding adds over {chosen.horizon} day{'s' * (chosen.horizon > 1)}:\n")
    rows = (
        [
            part.symbol,
            f"{part.quantity:,.10g}",
            *map(money, (part.value, part.var_99, part.es_975)),
            "" if part.share is None else f"{part.share:z.0%}",
            money(part.var_99_alone),
            part.model or "past moves",
        ]
        for part in parts
    )
    headers = ["Symbol", "Quantity", "Value", "VaR 99%", "ES 97.5%", "Of ES", "VaR 99% alone", "Model"]
    print_table(headers, rows, range(1, 7))
    alone = money(sum(part.var_99_alone for part in parts))
    out.print(
        f"Alone they sum to a VaR 99% of {alone}; held together it is {money(chosen.var_99)}.", style="dim"
    )


def _warnings(risk: Row[Any], has_changed: bool) -> Sequence[str]:
    warnings = []
    if risk.left_out:
        warnings.append(
            f"In none of these figures, for want of a price or an exchange rate: {', '.join(risk.left_out)}."
            " Fetch or import them; importing the positions again puts the rates on the watchlist."
        )
    if risk.stand_ins:
        warnings.append(f"Without a forecast, so their past moves stand in: {', '.join(risk.stand_ins)}.")
    if has_changed:
        warnings.append("The positions have changed since. The next run takes them in.")
    return warnings
