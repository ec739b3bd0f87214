"""How other processes find the Prefect server that `forecast serve` started."""

import base64
import json
import os
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

NOTE_NAME = ".forecast-serve.json"


@contextmanager
def announced(folders: list[Path], variables: dict[str, str]) -> Iterator[None]:
    """Leave the server's address and password in each folder that takes it, for its owner's eyes only."""
    with ExitStack() as stack:
        for note in (folder / NOTE_NAME for folder in folders):
            with suppress(OSError):
                note.unlink(missing_ok=True)
                with os.fdopen(os.open(note, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                    json.dump(variables, file)
                stack.callback(note.unlink, missing_ok=True)
        yield


def find_served(folder: Path) -> dict[str, str] | None:
    """The variables that reach the server announced in a folder, if it is the user's own and still up."""
    try:
        if (folder / NOTE_NAME).stat().st_uid != os.geteuid():
            return None
        note = json.loads((folder / NOTE_NAME).read_text())
        url, password = note["PREFECT_API_URL"], note["PREFECT_API_AUTH_STRING"]
        if not url.startswith("http://127.0.0.1:"):
            return None
        headers = {"Authorization": f"Basic {base64.b64encode(password.encode()).decode()}"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(f"{url}/version", headers=headers), timeout=60).close()
    except OSError, ValueError, KeyError:
        return None
    return {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": password}
