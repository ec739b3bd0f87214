"""`forecast import`: users' own files."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from flows.cli.common import SetOption, command_run, out, parse_overrides

if TYPE_CHECKING:
    from forecasting.files.options import ReadOptions
    from forecasting.inputs.importing import FileKind, Imported
    from forecasting.inputs.saved import Saved

app = typer.Typer()

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="CSV (also gzipped), Parquet or .xlsx files, or folders of them."),
]
Symbol = Annotated[
    str | None,
    typer.Option(
        metavar="S", help="The ticker; by default from a column or the file's name. Picks one of many."
    ),
]
Calendar = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="Such as XLON, 24/7 or weekdays; by default from the symbol."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="ROLE=NAME", help="A column's role, such as close=Settle; may be repeated."
    ),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read dates like 01/02/2024.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option(help="The decimal mark, for numbers like 1.234.")
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The text encoding, such as cp1252 or utf-16.")]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The zone of times that have none, such as America/New_York."),
]
Term = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="One of several terms; by default the ticker's, else the first."),
]
Window = Annotated[
    str | None,
    typer.Option(
        metavar="LENGTH",
        help="For windows saved end to end: a number of days, month, quarter, half-year, year or whole.",
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Store prices even if they contradict the stored ones.")
]

Header = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="The columns of a file without a header, such as date,close."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet, in a workbook of several.")]
Stamp = Annotated[
    Literal["start", "end"] | None, typer.Option(help="Whether a bar's time is its start or its end.")
]
Series = Annotated[
    str | None, typer.Option(metavar="NAME", help="The series to store it in; by default the file's term.")
]
SeriesName = Annotated[str, typer.Option("--name", metavar="NAME", help="The series' name, such as vix.")]
ModelName = Annotated[str, typer.Option("--model", metavar="NAME", help="The model's name, such as chronos.")]
OverwriteForecasts = Annotated[
    bool, typer.Option("--overwrite", help="Replace stored forecasts that differ, unless they are live.")
]
KnownAt = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN", help="When a day's value counts: next-close (the default), close or 'HH:MM ZONE'."
    ),
]
PeriodStamp = Annotated[
    Literal["start", "end"] | None,
    typer.Option(help="Whether a week or month is dated by its start (the default) or its end."),
]

_SHARED_OPTIONS: dict[str, tuple[Any, Any]] = {
    "symbol": (Symbol, None),
    "calendar": (Calendar, None),
    "columns": (Columns, None),
    "header": (Header, None),
    "sheet": (Sheet, None),
    "date_order": (DateOrder, None),
    "decimal": (Decimal, None),
    "encoding": (Encoding, "utf-8"),
    "overrides": (SetOption, None),
}
_MOST_LISTED = 12


def add_importer(
    command: str, reader: str | Callable[..., FileKind], summary: str, **own_options: tuple[Any, Any]
) -> None:
    """Make `forecast import COMMAND`. `reader` is an input's name, or a function that gives the kind of file.

    Each option, with its type and default, is a parameter of that function or a field of ReadOptions.
    """

    def run(files: list[Path], calendar: str | None, overrides: list[str] | None, **flags: Any) -> None:
        _import(reader, files, calendar, overrides, flags)

    options = {"files": (Files, inspect.Parameter.empty)} | own_options | _SHARED_OPTIONS
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in options.items()
    ]
    # Typer makes a command's options from these two.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(command, help=summary)(run)


add_importer(
    "prices",
    "price",
    "Daily prices: a date and a close at least.",
    stamp=(Stamp, None),
    overwrite=(Overwrite, False),
)
add_importer(
    "trends",
    "trends",
    "Search interest: Google Trends exports, or date,value.",
    term=(Term, None),
    series=(Series, None),
    window=(Window, None),
    timezone=(Timezone, None),
)
add_importer(
    "quotes",
    "quotes",
    "Intraday bars with extended hours: a time and a close.",
    stamp=(Stamp, None),
    timezone=(Timezone, None),
)


def _forecast_files(model: str) -> FileKind:
    from forecasting.night.outside.importing import forecast_files_of

    return forecast_files_of(model)


def _series_files(name: str, known_at: str | None) -> FileKind:
    from forecasting.inputs.series.importing import series_files

    return series_files(name, known_at)


add_importer(
    "series",
    _series_files,
    "A series of your own: a date and a value. It makes the model lstm_NAME.",
    name=(SeriesName, inspect.Parameter.empty),
    known_at=(KnownAt, None),
    stamp=(PeriodStamp, None),
)
add_importer(
    "forecasts",
    _forecast_files,
    "An outside model's forecasts: symbol, as_of, horizon, and q01 to q99 or predicted_close.",
    model=(ModelName, inspect.Parameter.empty),
    overwrite=(OverwriteForecasts, False),
)
add_importer("earnings", "earnings", "Earnings dates, with their timing if known.", timezone=(Timezone, None))
add_importer("headlines", "news", "Headlines: a date and a title at least.", timezone=(Timezone, None))


def _import(
    reader: str | Callable[..., FileKind],
    files: list[Path],
    calendar: str | None,
    overrides: list[str] | None,
    flags: dict[str, Any],
) -> None:
    from forecasting.inputs.import_call import check_import
    from forecasting.inputs.registry import INPUTS

    make = INPUTS[reader].file_kind if isinstance(reader, str) else reader
    own_options = inspect.signature(make, annotation_format=Format.STRING).parameters
    kind = make(**{name: flags.pop(name) for name in own_options})
    assert kind is not None
    call = check_import(kind, files, calendar, **flags | {"columns": column_roles(flags["columns"])})
    with command_run(f"import {kind.name}", parse_overrides(overrides)) as run:
        _show(call.carry_out(run))


def column_roles(assignments: list[str] | None) -> dict[str, str]:
    return {role: name for role, _, name in (each.partition("=") for each in assignments or [])}


def checked_options(
    roles: Mapping[str, str], symbol: str | None, columns: list[str] | None, **flags: Any
) -> ReadOptions:
    from forecasting.inputs.import_call import read_options

    return read_options(roles, symbol, column_roles(columns), **flags)


def _show(results: Sequence[Imported]) -> None:
    from forecasting.inputs.saved import Saved

    done = [result for result in results if result.symbols]
    if len(results) <= _MOST_LISTED:
        for result in done:
            out.print(f"{result.source.name} ({_named(result.symbols)}): {counts(result.saved)}")
    if len(results) > 1:
        symbols = sorted({symbol for result in done for symbol in result.symbols})
        total = sum((result.saved for result in done), Saved())
        out.print(f"Imported {len(done):,} of {len(results):,} files ({_named(symbols)}): {counts(total)}")
    if joined := [f"{ticker.symbol} ({ticker.calendar})" for result in done for ticker in result.joined]:
        out.print(f"New on the watchlist: {_named(joined)}")


def _named(symbols: Sequence[str]) -> str:
    from forecasting.db.tables.base import POOLED

    symbols = ["all tickers" if symbol == POOLED else symbol for symbol in symbols]
    return ", ".join(symbols) if 0 < len(symbols) <= 5 else f"{len(symbols):,} symbols"


def counts(saved: Saved) -> str:
    return ", ".join(
        f"{getattr(saved, fate):,} {fate}" for fate in ("added", "changed", "unchanged", "rejected")
    )
