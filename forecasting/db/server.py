"""The private Postgres under FORECAST_HOME.

It has no TCP port. Its socket lies in the data folder, which only the owner can enter, and that is its
whole access control. It outlives the command that started it, so that the next one and psql find it up.
"""

import fcntl
import hashlib
import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from sqlalchemy import URL, NullPool, create_engine, text
from sqlalchemy.exc import OperationalError

from forecasting.core.errors import ForecastError
from forecasting.core.settings import Settings
from forecasting.db.server_programs import find_program, installations

_OWNER_ROLE = "forecast"
_PORT = 5432  # only a part of the socket's name
_LONGEST_SOCKET_FOLDER = 103 - len(f"/.s.PGSQL.{_PORT}")
_PATIENCE_SECONDS = 300  # recovery after a crash can take minutes
_LEAST_ROOM = 2**20
_CONFIGURATION = f"""
listen_addresses = ''
port = {_PORT}
unix_socket_directories = '.'
unix_socket_permissions = 0700
shared_buffers = 256MB
work_mem = 32MB
maintenance_work_mem = 256MB
random_page_cost = 1.1
dynamic_shared_memory_type = mmap
jit = off
log_checkpoints = off
log_min_error_statement = panic
"""


class NoDatabaseError(ForecastError):
    def __init__(self, where: str):
        super().__init__(
            f"The job has no data {where}. If it is elsewhere, check FORECAST_DATABASE_URL, FORECAST_HOME "
            "and forecast.toml; to begin here, run `forecast add AAPL` or `forecast import`"
        )


def private_database_url(settings: Settings, database: str = "forecast", create: bool = True) -> URL:
    """The URL of a database on the private server, which is started, and both created, if need be."""
    data = _data_folder(settings)
    with _plain_errors(settings):
        if not create and not data.exists():
            raise NoDatabaseError(f"in {settings.home}")
        url = URL.create(
            "postgresql+psycopg2",
            _OWNER_ROLE,
            database=database,
            query={"host": str(_short_path(data)), "port": str(_PORT)},
        )
        if _answers(url):
            return url
        data.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        data.parent.mkdir(mode=0o700, exist_ok=True)
        with _one_at_a_time(data):
            if not data.exists():
                _initialise(settings, data)
            _bring_up(settings, data, url.set(database="postgres"))
            if create:
                _create_if_missing(url)
            elif not _answers(url):
                raise NoDatabaseError(f"in {settings.home}")
    return url


def stop_private_server(settings: Settings) -> bool:
    """Shut the server down cleanly, and say whether it was running."""
    data = _data_folder(settings)
    with _plain_errors(settings):
        if not _is_running(data):
            return False
        with _one_at_a_time(data):
            _run(_matching_pg_ctl(settings, data), data, "stop", "--mode=fast", f"-t{_PATIENCE_SECONDS}")
    return True


def _data_folder(settings: Settings) -> Path:
    return settings.home / "postgres" / "data"


@contextmanager
def _plain_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ForecastError(
            f"Cannot keep the database in {settings.home}: {error.strerror} ({error.filename or 'writing'}). "
            "Mend that, or set FORECAST_HOME to a folder of your own with room"
        ) from None


@contextmanager
def _one_at_a_time(data: Path) -> Iterator[None]:
    with (data.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _short_path(data: Path) -> Path:
    """The folder, or a link to it where a client could not use its name: too long, or read as a list."""
    if len(os.fsencode(data)) <= _LONGEST_SOCKET_FOLDER and "," not in str(data):
        return data
    links = Path(f"/tmp/nightly-forecast-{os.geteuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    if (found := links.lstat()).st_uid != os.geteuid() or found.st_mode & 0o077:
        raise ForecastError(f"{links} is open to other users: remove it, or choose a shorter FORECAST_HOME")
    link = links / hashlib.sha256(os.fsencode(data)).hexdigest()[:16]
    with suppress(FileExistsError):
        link.symlink_to(data)
    return link


def _answers(url: URL) -> bool:
    try:
        create_engine(url, poolclass=NullPool, connect_args={"connect_timeout": 10}).connect().close()
    except OperationalError:
        return False
    return True


def _initialise(settings: Settings, data: Path) -> None:
    """Build the folder under another name, so that an interrupted attempt is never taken for a database."""
    initdb = find_program(settings, "initdb")
    draft = data.with_name("unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    if os.geteuid() == 0:
        account = _unprivileged_account()
        os.chown(draft, account.pw_uid, account.pw_gid)
    _run(initdb, draft, "-U", _OWNER_ROLE, "-EUTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject")
    with (draft / "postgresql.conf").open("a") as configuration:
        configuration.write(_CONFIGURATION)
    draft.rename(data)


def _unprivileged_account() -> pwd.struct_passwd:
    for name in ("postgres", "_postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise ForecastError(
        "Postgres does not run as root, and there is no user 'postgres' or 'nobody' to run it"
    )


def _bring_up(settings: Settings, data: Path, url: URL) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_running(data):  # it may be on its way up or down
        if _answers(url):
            return
        if not (data / f".s.PGSQL.{_PORT}").exists() or time.monotonic() > deadline:
            time.sleep(1)  # the socket goes a moment before the process does
            if _is_running(data) and not _answers(url):
                raise ForecastError("The private Postgres runs but does not answer: try `forecast db stop`")
        time.sleep(0.2)
    pg_ctl = _matching_pg_ctl(settings, data)
    for stale in ("postmaster.pid", f".s.PGSQL.{_PORT}.lock"):  # their pid may be another program's by now
        (data / stale).unlink(missing_ok=True)
    with (data.parent / "server.log").open("w+") as log:
        _run(pg_ctl, data, "start", "--silent", f"-t{_PATIENCE_SECONDS}", log=log)


def _is_running(data: Path) -> bool:
    import psutil

    try:
        process = psutil.Process(int((data / "postmaster.pid").read_text().partition("\n")[0]))
        if process.status() == psutil.STATUS_ZOMBIE or process.name() not in ("postgres", "postmaster"):
            return False
        try:
            return data.samefile(process.cwd())
        except psutil.AccessDenied:
            return process.uids().effective == data.stat().st_uid
    except FileNotFoundError, ValueError, psutil.NoSuchProcess:
        return False


def _matching_pg_ctl(settings: Settings, data: Path) -> Path:
    if not (data / "PG_VERSION").exists():
        raise ForecastError(f"{data} is damaged (no PG_VERSION): move it away, then `forecast db restore`")
    needed = (data / "PG_VERSION").read_text().strip()
    for major, path in installations(settings, "pg_ctl"):
        if str(major) == needed:
            return path
    raise ForecastError(
        f"The database in {data} was made by Postgres {needed}, which is not found; it is untouched. "
        f"Install Postgres {needed} or set FORECAST_POSTGRES_BIN. To change version after that, use "
        "`forecast db backup` and `restore`, or pg_upgrade"
    )


def _run(program: Path, data: Path, *arguments: str, log: IO[str] | None = None) -> None:
    """Run a server program on the folder; for root, as the folder's unprivileged owner."""
    folder = str(data)
    options: dict[str, Any] = {}
    with ExitStack() as stack:
        if os.geteuid() == 0:
            owner = data.stat()
            options = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
            # That user cannot pass through root's folders, but can follow an open descriptor past them.
            if not Path("/proc/self/fd").is_dir():
                raise ForecastError("On this system the private Postgres needs an ordinary user, not root")
            descriptor = os.open(data, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            folder, options["pass_fds"] = f"/proc/self/fd/{descriptor}", [descriptor]
        try:
            ended = subprocess.run(
                [program, *arguments],
                env={"PGDATA": folder, "PATH": os.defpath, "LC_ALL": "C"},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log or subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                **options,
            )
        except PermissionError:
            raise ForecastError(
                f"The user that runs Postgres may not run {program}: "
                "install Postgres outside root's own folders"
            ) from None
    if ended.returncode:
        lines = (Path(log.name).read_text() if log else ended.stdout).strip().splitlines()
        causes = [line for line in lines if any(word in line for word in ("FATAL", "PANIC", "error:"))]
        cause = (causes or lines or ["no reason given"])[0].rpartition("] ")[2]
        if shutil.disk_usage(data).free < _LEAST_ROOM:  # then the log could not take the cause either
            cause = "the disk is full. Free some space and try again"
        raise ForecastError(f"The private Postgres in {data.parent} failed ({program.name}): {cause}")


def _create_if_missing(url: URL) -> None:
    server = create_engine(url.set(database="postgres"), poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        known = text("SELECT 1 FROM pg_database WHERE datname = :name")
        if not connection.scalar(known, {"name": url.database}):
            name = connection.dialect.identifier_preparer.quote_identifier(str(url.database))
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
