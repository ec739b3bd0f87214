"""Forecasts and their record as terminal tables."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC
from functools import partial
from typing import TYPE_CHECKING, Any

from flows.cli.common import out
from forecasting.core.labels import DEFAULT, evening_of, is_morning

if TYPE_CHECKING:
    from sqlalchemy import Engine, Row

_CLOSING_TABLE_TICKERS = 20
_ROUNDING = 1e-3  # in closes and adjusted closes


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Iterable[int] = ()) -> None:
    """Plain aligned columns. No cell is ever cut short to fit, since half a number misleads."""
    from rich.cells import cell_len

    cells, right = [list(headers), *(list(map(_printable, row)) for row in rows)], set(numeric)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        pairs = enumerate(zip(row, gaps, strict=True))
        return "  ".join(gap + cell if at in right else cell + gap for at, (cell, gap) in pairs).rstrip()

    out.print(line(cells[0]), style="bold")
    out.file.writelines(f"{line(row)}\n" for row in cells[1:])


def _printable(cell: str) -> str:
    return cell if cell.isprintable() else "".join(c if c.isprintable() else " " for c in cell)


def print_closing_table(engine: Engine, symbols: Sequence[str] | None, label: str = DEFAULT) -> None:
    from forecasting.db import reading

    shown = symbols and sorted(symbols)[:_CLOSING_TABLE_TICKERS]
    with engine.connect() as connection:
        if evening_of(label) != DEFAULT:
            print_forecasts(reading.of_experiment(connection, label, shown or ()))
            out.print(f"In SQL: predictions and scoreboard, where label is '{label}'.", style="dim")
            return
        print_forecasts(reading.recommended(connection, shown))
    if symbols and (more := len(symbols) - _CLOSING_TABLE_TICKERS) > 0:
        out.print(f"`forecast show` lists the other {more} tickers too.", style="dim")


def print_forecasts(rows: Sequence[Row[Any]]) -> None:
    if not rows:
        return
    headers = [
        "Symbol",
        "From",
        "Close",
        "Days",
        "Median",
        "80% band",
        "Up",
        "RMSE",
        "No change",
        "Record",
        "Model",
    ]
    cells = list(map(_forecast_cells, rows))
    if is_fresher := any(row.quote or is_morning(row.label) for row in rows):
        headers += ["Edition", "Quote", "At, UTC"]
        cells = [own + _quote_cells(row) for own, row in zip(cells, rows, strict=True)]
    out.print()
    print_table(headers, cells, numeric=[*range(2, 9), 12])
    notes = [
        "Forecasts include dividends: one that goes ex within the horizon lowers the quote by as much.",
        "RMSE is in price units, beside that of 'no change' on the same days; Record says which days.",
    ]
    if is_fresher:
        notes.append(
            "What has happened since the close is already in the opening price: it is no trading edge."
        )
    if restated := sorted({row.symbol for row in rows if _quoted_factor(row) != 1}):
        notes.append(f"~ As quoted after a dividend, split or corrected close since ({', '.join(restated)}).")
    if any(row.stale for row in rows):
        notes.append("* The market has closed again since.")
    if unscored := sum(row.n_unscored or 0 for row in rows):
        notes.append(f"{unscored} earlier forecasts could not be scored: the view outcomes says why.")
    notes += sorted({f"! Fallback: {row.reason}." for row in rows if row.fallback})
    out.print("\n".join(notes), style="dim")


def _quoted_factor(row: Row[Any]) -> float:
    return row.quoted_factor if abs((row.quoted_factor or 1) - 1) > _ROUNDING else 1


def _price(row: Row[Any], value: float | None) -> str:
    """With as many decimals as give the close four significant digits at least."""
    decimals = 2 if row.last_close >= 10 else max(4, 3 - math.floor(math.log10(row.last_close)))
    return "" if value is None else f"{value:.{decimals}f}"


def _quote_cells(row: Row[Any]) -> list[str]:
    time = f"{row.quoted_at.astimezone(UTC):%m-%d %H:%M}" if row.quoted_at else ""
    return ["morning" if is_morning(row.label) else "evening", _price(row, row.quote), time]


def _forecast_cells(row: Row[Any]) -> list[str]:
    price, factor = partial(_price, row), _quoted_factor(row)
    return [
        row.symbol,
        f"{row.as_of}{'*' if row.stale else ''}",
        price(row.last_close),
        str(row.horizon),
        ("" if factor == 1 else "~") + price(factor * row.predicted_close),
        "" if row.q10 is None else f"{price(factor * row.q10)} to {price(factor * row.q90)}",
        "" if row.prob_up is None else f"{row.prob_up:.0%}",
        price(row.rmse),
        price(row.naive_rmse),
        f"{row.n} {row.record_kind}" if row.n else "none yet",
        f"{row.model}{'!' if row.fallback else ''}",
    ]


def print_record(engine: Engine, label: str) -> None:
    from forecasting.db import reading

    with engine.connect() as connection:
        rows = reading.backfill_record(connection, label)
    if not rows:
        return
    headers = [
        "Days",
        "Model",
        "Scored",
        "RMSE / no change",
        "In 80% band",
        "Pinball, bp",
        "Against naive",
        "",
    ]
    cells = [
        [
            str(row.horizon),
            row.model,
            f"{row.n:,}" + (f" ({row.n_unscored:,} not)" if row.n_unscored else ""),
            "" if row.rmse_ratio is None else f"{row.rmse_ratio:.3f}",
            "" if row.coverage_80 is None else f"{row.coverage_80:.1%}",
            f"{1e4 * row.pinball:.2f}" if row.n else "",
            "" if row.skill is None else f"{row.skill:+.1%}",
            row.skill_verdict or "",
        ]
        for row in rows
    ]
    if any(row.quote_skill is not None for row in rows):
        headers += ["Against last_quote", ""]
        for own, row in zip(cells, rows, strict=True):
            own += [
                "" if row.quote_skill is None else f"{row.quote_skill:+.1%}",
                row.quote_skill_verdict or "",
            ]
    out.print()
    print_table(headers, cells, numeric=[0, 2, 3, 4, 5, 6, 8])
