"""The one place where a flow reads the time."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
