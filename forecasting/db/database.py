"""Reaching the database."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from forecasting.core.errors import ForecastError, UsageError
from forecasting.core.settings import Settings
from forecasting.db import poolers, schema
from forecasting.db.server import NoDatabaseError, private_database_url

# In the URL, so that every engine made from it has them. Keepalives notice a server that vanished.
_KEEPALIVES = {"keepalives_idle": "60", "keepalives_interval": "10", "keepalives_count": "6"}
_SIBLING_MARK = "Made by nightly-forecast, which may replace it."


def database_url(settings: Settings, create: bool = True) -> URL:
    """The configured server, or else the private one, which this starts if need be."""
    if settings.database_url is None:
        return private_database_url(settings, create=create)
    wrong = UsageError(
        "FORECAST_DATABASE_URL must look like postgresql://user:password@host/name "
        "(in a password, write @ as %40)"
    )
    try:
        url = make_url(settings.database_url.get_secret_value().strip())
    except ArgumentError, ValueError:
        raise wrong from None
    # After a bare @ the rest of the password would pass for the host, and be shown in messages.
    if url.get_backend_name() not in ("postgres", "postgresql") or "@" in f"{url.host}{url.database}":
        raise wrong
    if password := url.normalized_query.get("password"):  # only here does SQLAlchemy hide it
        url = url.difference_update_query(["password"]).set(username=url.username or "", password=password[0])
    return url.set(drivername="postgresql+psycopg2")


def plain_url(url: URL, *, with_password: bool = False) -> str:
    """The URL as psql and other clients take it."""
    url = url.set(drivername="postgresql").difference_update_query(["connect_timeout", *_KEEPALIVES])
    if not with_password:
        url = url._replace(password=None).difference_update_query(["sslpassword"])
    address, mark, query = url.render_as_string(hide_password=False).partition("?")
    return address + mark + query.replace("+", "%20").replace("%2F", "/")  # libpq reads + as itself


def location(settings: Settings, url: URL) -> str:
    """For messages: which database this is."""
    address = plain_url(url.difference_update_query(["options"]))
    return address if settings.schema == "public" else f"{address} (schema {settings.schema})"


def in_schema(url: URL, name: str) -> URL:
    """With the search path in the URL, so that every connection made from it has it, a Dask worker's too."""
    own, given = f'-csearch_path="{name}"', url.normalized_query.get("options", ())
    return url if own in " ".join(given) else url.update_query_dict({"options": " ".join([*given, own])})


def connect(settings: Settings, url: URL | None = None, create: bool = True) -> Engine:
    """An engine on a database that answers, whatever its revision. It sees the job's schema and no other."""
    url = url or database_url(settings, create)
    url = url.set(query={"connect_timeout": str(settings.database_timeout), **_KEEPALIVES, **url.query})
    try:
        if not _starts_in_schema(settings, url):
            url = in_schema(url, settings.schema)
            if not _starts_in_schema(settings, url):
                raise _search_path_is_lost(settings)
        engine = engine_at(url, pool_pre_ping=True)
        engine.connect().close()
    except DBAPIError as error:
        reason = str(error.orig).strip().partition("\n")[0].rpartition("failed: ")[2]
        reason = reason.removeprefix("FATAL:").strip()
        if "unsupported startup parameter" in reason and url == in_schema(url, settings.schema):
            raise _search_path_is_lost(settings) from None
        raise ForecastError(f"Cannot reach the database at {plain_url(url)}: {reason}") from None
    return engine


def engine_at(url: URL, **pooling: Any) -> Engine:
    """For a URL that `connect` has tried, in this process or another."""
    engine = create_engine(url, client_encoding="utf8", **pooling)
    event.listen(engine, "connect", _limit_waiting)
    return engine


def _starts_in_schema(settings: Settings, url: URL) -> bool:
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        if poolers.shares_sessions(connection):
            raise ForecastError(
                f"{plain_url(url)} is a pooler in transaction mode, where locks do not hold. "
                "Set FORECAST_DATABASE_URL to the server's direct address, or to a pool in session mode"
            )
        query = """
            SELECT current_schemas(false) = ARRAY[:name]::name[]
                OR current_setting('search_path') IN (:name, '"' || :name || '"')"""
        return bool(connection.scalar(text(query), {"name": settings.schema}))


def _search_path_is_lost(settings: Settings) -> ForecastError:
    return ForecastError(
        "The pooler before the database does not pass on the search path. Use the server's direct address, "
        f"or run `ALTER ROLE CURRENT_USER SET search_path = {settings.schema}` and restart the pooler"
    )


def _limit_waiting(connection: Any, _: object) -> None:
    """So that a forgotten open transaction of somebody else's fails a step, and does not hang the job."""
    with connection, connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = '15min'; SET statement_timeout = '2h'")


def existing_database(settings: Settings) -> tuple[Engine, str]:
    """An engine on the job's database, and its revision. Nothing is created."""
    engine = connect(settings, create=False)
    with engine.connect() as connection:
        revision = schema.stored_revision(connection)
    if revision is None:
        engine.dispose()
        raise NoDatabaseError(f"at {location(settings, engine.url)}")
    return engine, revision


def open_database(settings: Settings, create: bool = True) -> Engine:
    """An engine on a database with today's schema. If there is none, it is made unless `create` is off."""
    try:
        engine, revision = existing_database(settings)
    except NoDatabaseError:
        if not create:
            raise
        schema.upgrade(engine := connect(settings))
    else:
        schema.require_current(revision)
    return engine


def sibling_database(settings: Settings, name: str, fresh: bool) -> URL:
    """A scratch database beside the job's own, emptied if `fresh`.

    It lies on the private server when the configured one does not let us create it, or has a database
    of that name that somebody else made.
    """
    if settings.database_url is not None:
        engine = connect(settings)
        engine.dispose()
        if _claim(engine.url, name, fresh):
            return engine.url.set(database=name)
    private = private_database_url(settings, "postgres")
    if not _claim(private, name, fresh):
        raise ForecastError(f"The private server already has a database '{name}', which is left as it is")
    return private.set(database=name)


def existing_sibling(settings: Settings, name: str) -> URL | None:
    """Where `sibling_database` has made one of that name."""
    if settings.database_url is not None:
        engine = connect(settings)
        with engine.connect() as connection:
            is_there = _is_ours(connection, name)
        engine.dispose()
        if is_there:
            return engine.url.set(database=name)
    try:
        return private_database_url(settings, name, create=False)
    except NoDatabaseError:
        return None


def _is_ours(connection: Connection, name: str) -> bool | None:
    """None if there is no database of that name."""
    query = """
        SELECT shobj_description(oid, 'pg_database') IS NOT DISTINCT FROM :mark
            AND pg_has_role(datdba, 'USAGE') AND datname <> current_database()
        FROM pg_database WHERE datname = :name"""
    return connection.scalar(text(query), {"name": name, "mark": _SIBLING_MARK})


def _claim(url: URL, name: str, fresh: bool) -> bool:
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        is_ours = _is_ours(connection, name)
        if is_ours is not None and not (is_ours and fresh):
            return is_ours
        may_create = "SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"
        if not connection.scalar(text(may_create)):
            return False
        quoted = connection.dialect.identifier_preparer.quote_identifier(name)
        connection.exec_driver_sql(f"DROP DATABASE IF EXISTS {quoted} WITH (FORCE)")
        connection.exec_driver_sql(f"CREATE DATABASE {quoted} TEMPLATE template0 ENCODING 'UTF8'")
        connection.exec_driver_sql(f"COMMENT ON DATABASE {quoted} IS '{_SIBLING_MARK}'")
    return True
