"""The morning page: one HTML file that needs no network."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from jinja2 import Template
from sqlalchemy import Connection

from forecasting.report.status import Status
from forecasting.settings import Settings

_MARK = '<meta name="generator" content="nightly-forecast morning page">'


def is_morning_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as page:
        return _MARK.encode() in page.read(500)


def build_page(
    connection: Connection, settings: Settings, now: datetime, status: Status, charted: Sequence[str] = ()
) -> str:
    page = f"<!doctype html>{_MARK}<h1>{{{{ status.verdict[1] }}}}</h1>"
    return Template(page, autoescape=True).render(status=status)
