"""All that relies on more than Prefect's public interface. pyproject.toml allows the tried releases."""

import os
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefect.runner import Runner


def runner_working_in(folder: Path, name: str, **options: Any) -> Runner:
    """A runner takes no folder, and picks one of a fixed name in /tmp that another user may own."""
    from prefect.runner import Runner

    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        return Runner(name, **options)
    finally:
        tempfile.tempdir = usual


def may_name_a_server(profiles: Path) -> bool:
    """Whether any place that Prefect reads settings from mentions its API. Asking Prefect takes a second."""
    files = (profiles, *map(Path, (".env", "prefect.toml", "pyproject.toml")))
    texts = [
        *map(os.fsencode, os.environ),
        *(file.read_bytes() for file in files if os.access(file, os.R_OK) and file.is_file()),
    ]
    return any(re.search(rb"\bapi\b|prefect_api_url", text, re.IGNORECASE) for text in texts)


def send_what_is_queued() -> None:
    """Left to Prefect, this happens at exit, when it would keep knocking at a server that is gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=10)
    APILogWorker.drain_all(timeout=10)
