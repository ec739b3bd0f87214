"""Prefect, set up to run flows quietly and start quickly."""

import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from flows.prefect_internals import may_name_a_server, send_what_is_queued
from flows.prefect_server import server_process
from flows.served import find_served
from forecasting.core.errors import ForecastError
from forecasting.core.settings import Settings

NO_ANALYTICS = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}

_RESTART_SECONDS = 15  # how long a server that does not answer is waited for

# The job prints its own progress and problems. Prefect's logs still reach a server that someone can look at.
_QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
_UNWATCHED = {
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
    "PREFECT_API_REQUEST_TIMEOUT": "300",  # the first request waits for the server, on however busy a machine
}


def prefect_folder(settings: Settings) -> Path:
    folder = settings.home / "prefect"
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "throwaway.log").touch()  # proves that it can be written to
    except OSError as error:
        raise ForecastError(
            f"Cannot write to {settings.home}: {error.strerror}. Mend that, or set FORECAST_HOME"
        ) from None
    return folder


@contextmanager
def prefect_environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set variables for Prefect here and in child processes, whether or not it has been imported."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        if context:
            context.refresh_global_settings_context()

    context = sys.modules.get("prefect.context")
    before = {name: os.environ.get(name) for name in variables}
    apply(variables)
    try:
        yield
    finally:
        apply(before)


def base_variables(settings: Settings) -> dict[str, str]:
    """Analytics off, state under FORECAST_HOME, and the user's own profiles still read."""
    usual_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
    return {
        **NO_ANALYTICS,
        "PREFECT_HOME": str(prefect_folder(settings)),
        "PREFECT_PROFILES_PATH": os.environ.get("PREFECT_PROFILES_PATH", str(usual_home / "profiles.toml")),
        "no_proxy": unproxied if unproxied == "*" else f"{unproxied},127.0.0.1",
    }


def configured_api() -> str | None:
    """The server that the user chose, in a variable, a profile or one of Prefect's files."""
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def has_server(settings: Settings) -> bool:
    """Whether anyone could watch a flow."""
    variables = base_variables(settings)
    if find_served(prefect_folder(settings)):
        return True
    with prefect_environment(variables):
        return may_name_a_server(Path(variables["PREFECT_PROFILES_PATH"])) and bool(configured_api())


def require_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        patiently = Retrying(
            retry=retry_if_result(bool),
            stop=stop_after_delay(_RESTART_SECONDS),
            wait=wait_fixed(0.5),
            retry_error_callback=lambda _: client.api_healthcheck(),
        )
        if error := patiently(client.api_healthcheck):
            where = client.api_url.copy_with(userinfo=b"")
            raise ForecastError(
                f"Cannot reach the Prefect server at {where} ({type(error).__name__}): "
                "start it, or unset PREFECT_API_URL to do without"
            )


@contextmanager
def prefect_session(settings: Settings) -> Iterator[None]:
    """Run flows inside this; enter it before importing any, as that sets up Prefect's logging.

    They report to the configured server, else to a running `forecast serve`, else to a throwaway server.
    That one loads in the background: whatever is done before calling the flow overlaps with it.
    """
    with ExitStack() as stack:
        quiet = {name: os.environ.get(name, value) for name, value in _QUIET.items()}
        stack.enter_context(prefect_environment(base_variables(settings) | quiet))
        folder = prefect_folder(settings)
        # Started before it is known to be needed, since asking Prefect takes as long as loading it does.
        spare = stack.enter_context(ExitStack())
        server = (
            None if os.environ.get("PREFECT_API_URL") else find_served(folder) or _throwaway(spare, folder)
        )
        if configured_api():
            spare.close()
            require_reachable()
        elif server:
            stack.enter_context(prefect_environment(server))
        stack.callback(send_what_is_queued)
        yield


def _throwaway(stack: ExitStack, folder: Path) -> dict[str, str]:
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    stack.enter_context(server_process(listener, folder / "throwaway.log", {}, lock=None))
    return {"PREFECT_API_URL": url, **_UNWATCHED}
