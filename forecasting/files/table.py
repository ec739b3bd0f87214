"""A file's table as columns of text, each cell traceable to its line."""

import csv
import io
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from forecasting.core.arrays import Flags
from forecasting.core.errors import ForecastError, Severity
from forecasting.files.frames import NamedFrame, Source, read_frame
from forecasting.files.header import (
    DATE_LIKE,
    Header,
    Vocabulary,
    find_header,
    given_header,
    match_roles,
    plain,
)
from forecasting.files.options import ReadOptions
from forecasting.files.text import read_text

_LONGEST_QUOTE = 40
_NUMBER_WITH_COMMA = re.compile(r'(?m)(^|,)"[^",\w]*[\d.]+,\d[^"]{0,20}"')
_BLANKS = " \t\0\xa0\u3000"


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array
    """Trimmed text; an empty cell is null."""
    lines: NDArray[np.int64]

    def matches(self, pattern: str) -> Flags:
        return pc.match_substring_regex(self.cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)

    def fault(self, rows: Any, reason: str) -> ForecastError:
        """An error about the first of the rows, which are a mask."""
        row = int(np.argmax(rows))
        return ForecastError(
            f"line {self.lines[row]}: {quoted(self.cells[row].as_py())} in {self.name} {reason}"
        )


@dataclass
class Remarks:
    """What the reader of a file left out or decided, for the user to see."""

    rejected: int = 0
    notes: list[tuple[Severity, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Table:
    name: str
    """The file's, without its folder."""
    options: ReadOptions
    header: Header
    columns: list[Column]
    roles: dict[str, int]
    machine_written: bool
    """A point in a number can only be the decimal mark, as between commas and without quotes."""
    short: Flags
    """Rows with fewer cells than the header has names."""
    remarks: Remarks = field(default_factory=Remarks)

    def __len__(self) -> int:
        return len(self.short)

    def get(self, role: str) -> Column | None:
        if role not in self.roles:
            return None
        column = self.columns[self.roles[role]]
        for other in self.columns:
            if other is not column and other.name == column.name and not other.cells.equals(column.cells):
                raise ForecastError(f"two columns are named {quoted(column.name)}: rename or remove one")
        return column

    def require(self, role: str) -> Column:
        if (column := self.get(role)) is None:
            raise self.lacks(role)
        return column

    def lacks(self, role: str) -> ForecastError:
        names = listed([name for name in self.header.names if name])
        return ForecastError(f"there is no {role} column among {names}: name it with --column {role}=NAME")

    def unclaimed(self) -> list[Column]:
        """The named columns that have no role."""
        return [
            column for at, column in enumerate(self.columns) if column.name and at not in self.roles.values()
        ]

    def where(self, keep: Flags) -> Table:
        if keep.all():
            return self
        chosen, lines = pa.array(keep), self.columns[0].lines[keep]
        columns = [Column(column.name, column.cells.filter(chosen), lines) for column in self.columns]
        return replace(self, columns=columns, short=self.short[keep])

    def reject(self, rows: Flags, lacking: str) -> None:
        """Put on record that rows are left out for lacking something."""
        if rows.any():
            lines = self.columns[0].lines[rows]
            self.remarks.rejected += len(lines)
            which = f"line{'s' if len(lines) > 1 else ''} {listed([str(line) for line in lines], str)}"
            self.remarks.notes.append(("warning", f"left out {which}: no {lacking}"))

    def dated(self, *, whole_rows: bool = True) -> Table:
        """The rows of data: no units, totals, footnotes or repeated headers."""
        dates = self.require("date")
        undated = ~dates.matches(r"[0-9\x{ff10}-\x{ff19}]")
        table = self
        if undated.any() or self.short.any():
            filled = sum(column.cells.is_valid().to_numpy(zero_copy_only=False) for column in self.columns)
            footnote = (filled == 1) & self.columns[0].matches(r"^[#`]|\pL{2,}:? \pL{2,}")
            repeated = pc.equal(dates.cells, dates.name).fill_null(False).to_numpy(zero_copy_only=False)
            is_data = ~(footnote | repeated)
            self.reject(undated & is_data, "date")
            table = self.where(is_data & ~undated)
            if not len(table):
                raise ForecastError(f"no row has a date in {dates.name}")
        if whole_rows and table.short.any():
            line = table.columns[0].lines[table.short][0]
            raise ForecastError(f"line {line} has fewer cells than the header: is the file cut short?")
        return table


def quoted(text: str | None) -> str:
    """A user's text, safe and short enough for a message."""
    text = text or ""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(texts: list[str], show: Any = quoted, most: int = 8) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(show(text) for text in texts[:most]) + more


def read_table(source: Source, vocabulary: Vocabulary, options: ReadOptions) -> Table:
    """Read a file of text, Parquet or .xlsx, or a data frame, skipping titles above it and empty rows."""
    if not isinstance(source, NamedFrame):
        source = read_frame(source, options.sheet) or source
    text = source.as_csv() if isinstance(source, NamedFrame) else read_text(source, options.encoding)
    if options.header:
        header = given_header(text, options.header)
    else:
        header = find_header(text, vocabulary, options.columns)
    text = text[header.end :]
    cells, lines, short = _split_regular(text, header) or _split_ragged(text, header)
    if any(blank in text for blank in _BLANKS) or '"' in text:
        cells = [_trimmed(column) for column in cells]
    columns = [Column(name, column, lines) for name, column in zip(header.names, cells, strict=True)]
    roles = match_roles(header.names, vocabulary, options.columns)
    doubtful = _NUMBER_WITH_COMMA.search(text) if isinstance(source, NamedFrame) else '"' in text
    table = Table(
        source.name, options, header, columns, roles, header.separator == "," and not doubtful, short
    )
    if all(column.cells.null_count for column in columns):
        table = table.where(np.any([column.matches(".") for column in columns], axis=0))
    if not len(table):
        raise ForecastError("there are no rows below the header")
    for role in options.columns.keys() - roles.keys():
        raise ForecastError(
            f"there is no column {quoted(options.columns[role])} among {listed(header.names)}"
        )
    if "date" not in roles and _is_date_index(columns[0]):
        roles["date"] = 0
    return table


def _is_date_index(column: Column) -> bool:
    """pandas and R write the dates first, under no name."""
    unnamed = plain(column.name) in ("", "index", "unnamed0")
    return unnamed and bool(column.matches(DATE_LIKE.pattern).any())


_Split = tuple[list[pa.Array], NDArray[np.int64], Flags]


def _split_regular(body: str, header: Header) -> _Split | None:
    """The fast way, for a body in which every line is one whole row."""
    if '"' in body and (f'{header.separator} "' in body or body.count('"') % 2):
        return None
    names = [str(at) for at in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in body and len(table) != body.count("\n"):
        return None
    lines = header.line + 1 + np.arange(len(table))
    return [column.chunk(0) for column in table.combine_chunks().columns], lines, np.zeros(len(table), bool)


def _split_ragged(body: str, header: Header) -> _Split:
    width = len(header.names)
    named = max(at + 1 for at, name in enumerate(header.names) if name or not at)
    reader = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True)
    rows, lines, short = [], [], []
    line = header.line + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise ForecastError(
                    f"line {line} has {len(row)} cells where the header has {width}:"
                    f" put a value that holds {header.separator!r} in double quotes"
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            lines.append(line)
            short.append(len(row) < named)
            line = header.line + 1 + reader.line_num
    except csv.Error as error:
        raise ForecastError(f"line {line} has an unmatched quote or an overlong cell ({error})") from None
    cells = [pa.array([row[at] or None for row in rows], pa.string()) for at in range(width)]
    return cells, np.array(lines, np.int64), np.array(short, bool)


def _trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim(cells, _BLANKS + "\n")
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, None, cells) if empty.true_count else cells
