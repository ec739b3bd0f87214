"""Reaching the database."""

from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from forecasting.errors import ForecastError, UsageError, describe
from forecasting.settings import Settings


def database_url(settings: Settings) -> URL:
    """The configured server, or else the private one, which this starts if need be."""
    if settings.database_url is None:
        from forecasting.store.server import private_database_url

        return private_database_url(settings)
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        raise UsageError(
            "FORECAST_DATABASE_URL must look like postgresql://user:password@host/name"
        ) from None
    return url.set(drivername="postgresql+psycopg2")


def connect(settings: Settings) -> Engine:
    """An engine on a database that answers, whatever its schema."""
    engine = create_engine(database_url(settings), pool_pre_ping=True)
    try:
        engine.connect().close()
    except OperationalError as error:
        raise ForecastError(f"Cannot reach the database at {engine.url}: {describe(error)}") from None
    return engine


def open_database(settings: Settings) -> Engine:
    """An engine on a database with today's schema. An empty database is migrated."""
    from alembic import command
    from alembic.config import Config

    engine = connect(settings)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parents[2] / "migrations"))
        command.upgrade(config, "head")
    return engine
