"""Writing and reading `pg_dump` archives, with Postgres's own programs."""

import io
import os
import re
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from sqlalchemy import Engine

from forecasting.core.errors import ForecastError, UsageError
from forecasting.core.settings import Settings
from forecasting.db.database import plain_url
from forecasting.db.objects import VERSION_TABLE
from forecasting.db.server_programs import find_program

_COPY = re.compile(rb'COPY "?(\w+)"?\."?(.+?)"? (\([^()]*\))? ?FROM stdin;\n')
_SETVAL = re.compile(rb"""SELECT pg_catalog\.setval\('"?\w+"?\.(\w+)', (\d+), (true|false)\);\n""")


def dump(settings: Settings, engine: Engine, path: Path, leave_out: Iterable[str]) -> None:
    """The job's schema alone, since a managed server has others that we may not read."""
    program = find_program(settings, "pg_dump", int((engine.dialect.server_version_info or (0,))[0]))
    options = ["--format=custom", "--encoding=UTF8", "--no-blobs", f'--schema="{settings.schema}"']
    options += [f'--exclude-table="{settings.schema}".{_literally(name)}' for name in leave_out]
    password = {"PGPASSWORD": engine.url.password} if engine.url.password else {}  # off the command line
    environment = {**os.environ, "PGCONNECT_TIMEOUT": str(settings.database_timeout), **password}
    command = [program, "--no-password", f"--dbname={plain_url(engine.url)}", f"--file={path}", *options]
    with _output_of(command, environment):
        pass


def _literally(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Rows(io.RawIOBase):
    """One table of an archive, as a file in COPY's text format."""

    def __init__(self, table: str, columns: str, script: IO[bytes]):
        self.table, self.columns = table, columns
        self._lines = iter(lambda: script.readline() or b"\\.\n", b"\\.\n")

    def read(self, size: int = -1) -> bytes:
        return b"".join(islice(self._lines, 200))


@dataclass(frozen=True)
class Counter:
    """Where a sequence stood."""

    name: str
    value: int
    was_used: bool


@dataclass(frozen=True)
class Archive:
    path: Path
    pg_restore: Path
    schema: str
    revision: str

    def contents(self) -> Generator[Rows | Counter]:
        """The data, in order. A damaged file raises at the end, so commit only then."""
        command = [self.pg_restore, "--data-only", f"--schema={self.schema}", "--file=-", self.path]
        with _output_of(command) as script:
            for line in script:
                if found := _COPY.fullmatch(line):
                    yield (rows := Rows(found[2].decode(), (found[3] or b"").decode(), script))
                    while rows.read():  # those of a table that was not wanted
                        pass
                elif found := _SETVAL.fullmatch(line):
                    yield Counter(found[1].decode(), int(found[2]), found[3] == b"true")


def open_archive(settings: Settings, path: Path) -> Archive:
    if not path.is_file():
        raise UsageError(f"There is no file {path}")
    pg_restore = find_program(settings, "pg_restore")
    tables = [f"--table={VERSION_TABLE}", "--table=problems"]
    ended = subprocess.run(
        [pg_restore, "--data-only", *tables, "--file=-", path.absolute()], capture_output=True
    )
    script = ended.stdout.decode(errors="replace")
    for name, revision in re.findall(rf'^COPY "?(\w+)"?\.{VERSION_TABLE} .*\n(\w+)$', script, re.MULTILINE):
        if re.search(rf'^COPY "?{name}"?\.problems ', script, re.MULTILINE):  # not another program's
            return Archive(path.absolute(), pg_restore, name, revision)
    reason = ended.stderr.decode(errors="replace").strip().partition("\n")[0]
    raise UsageError(
        f"{path} is not a usable backup of nightly-forecast: {reason or 'it has none of its tables'}"
    )


@contextmanager
def _output_of(command: list[Any], environment: dict[str, str] | None = None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints, env=environment) as process:
            yield cast(IO[bytes], process.stdout)
        if process.returncode:
            complaints.seek(0)
            lines = complaints.read().splitlines() or [f"exit status {process.returncode}"]
            reason = next((line for line in lines if "error" in line.lower()), lines[-1])
            raise ForecastError(f"{command[0].name} failed, and nothing was changed: {reason}")
