"""A file of labelled headlines: text and label, text and score, or SEntFiN's labels per entity."""

import ast
from pathlib import Path

import numpy as np
import pandas as pd

from forecasting.core.errors import ForecastError
from forecasting.files.dates import read_dates
from forecasting.files.numbers import read_numbers
from forecasting.files.options import ReadOptions
from forecasting.files.table import Column, Remarks, Table, read_table

ROLES = {
    "text": "text title headline sentence",
    "label": "label sentiment decisions score sentimentscore",
    "date": "date publishedat published datetime timestamp",
}
_LABELS = {
    **dict.fromkeys(["negative", "neg", "bearish"], -1.0),
    **dict.fromkeys(["neutral", "neu"], 0.0),
    **dict.fromkeys(["positive", "pos", "bullish"], 1.0),
}
_LONGEST_DECISIONS = 5000


def read_labelled(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, Remarks]:
    """`text`, `score` from -1 to 1 and `date` (NaT without that column), in the file's order."""
    table = read_table(path, ROLES, options)
    for role in ("text", "label"):
        is_filled = table.require(role).matches(r"\S")
        table.reject(~is_filled, role)
        table = table.where(is_filled)
    scores = _scores(table, table.require("label"))
    dates = table.get("date")
    rows = pd.DataFrame(
        {
            "text": table.require("text").cells.to_pandas(),
            "score": scores,
            "date": read_dates(dates, options.date_order).days if dates else pd.NaT,
        }
    )
    if unlabelled := int(np.isnan(scores).sum()):
        table.remarks.notes.append(("info", f"left out {unlabelled:,} headline(s) without one clear label"))
    return rows.dropna(subset="score"), table.remarks


def _scores(table: Table, column: Column) -> np.ndarray:
    cells = column.cells.to_pandas().str.lower()
    if cells.str.startswith("{").any():
        return cells.map(_shared_label).to_numpy(float)
    if not column.matches(r"\d").any() or cells.isin(_LABELS).any():
        if (unknown := ~cells.isin(_LABELS)).any():
            raise column.fault(unknown, "is not a label: write negative, neutral or positive")
        return cells.map(_LABELS).to_numpy(float)
    scores = read_numbers(table, column)
    if (off_scale := np.abs(scores) > 1).any():
        raise column.fault(off_scale, "is not a score from -1 to 1, nor negative, neutral or positive")
    if set(scores[~np.isnan(scores)]) == {0, 1}:
        raise ForecastError(f"0 in {column.name} could mean negative or neutral: write the labels as words")
    return scores


def _shared_label(decisions: str) -> float:
    """The label in `{'Zorb': 'positive'}`; NaN if the entities disagree or the cell does not parse."""
    try:
        (label,) = set(ast.literal_eval(decisions[:_LONGEST_DECISIONS]).values())
        return _LABELS[label]
    except ValueError, SyntaxError, TypeError, AttributeError, KeyError, RecursionError:
        return np.nan
