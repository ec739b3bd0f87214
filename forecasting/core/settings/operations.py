"""The private server, schedules and alerts."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, Field, SecretStr


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"'{name}' is not a time zone such as America/New_York") from None


def _web_address(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("http://", "https://")):
        raise ValueError("it must start with https:// or http://")
    return url


class OperationsSettings(BaseModel):
    postgres_bin: Path | None = Field(
        default=None, description="Folder of initdb, pg_ctl and pg_dump, where they are not found unaided."
    )
    database_timeout: int = Field(
        default=10, ge=2, le=600, description="Seconds to wait for a connection to the database."
    )
    schedule: str | None = Field(
        default=None,
        description="A cron expression for the nightly run, in place of following the watchlist's calendars.",
    )
    schedule_timezone: Annotated[str, AfterValidator(_known_zone)] = Field(
        default="America/New_York", description="The time zone of `schedule`, or of the 21:30 run."
    )
    morning_edition: bool = Field(
        default=True, description="Let `serve` forecast again an hour before each watched market opens."
    )
    prefect_port: int = Field(
        default=4200, ge=1, le=65535, description="Loopback port of the Prefect server that `serve` starts."
    )
    alert_url: SecretStr | None = Field(
        default=None, description="Apprise URLs, separated by spaces, that are told when a night goes wrong."
    )
    digest: bool = Field(
        default=False, description="Also send each edition's breaches and changes to `alert_url`."
    )
    digest_books: bool = Field(
        default=False, description="Put each book's name, risk and largest risks in the digest."
    )
    heartbeat_url: Annotated[SecretStr, AfterValidator(_web_address)] | None = Field(
        default=None, description="Fetched after each night that succeeded; its monitor notices silence."
    )
    overdue_hours: float = Field(
        default=14,
        ge=0,
        le=240,
        description="Hours after a close from which a missing forecast makes `status` fail.",
    )
