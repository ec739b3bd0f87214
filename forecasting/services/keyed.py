"""Asking a service whose key is in every URL, and must get no further."""

import logging
import re
from collections.abc import Callable
from typing import Any

import requests
from pydantic import SecretStr

from forecasting.services.pacing import ServiceError, failure_of

_KEY_IN_URL = re.compile(r"""\b(api_key|api_token)=[^&\s"']+""")


class KeyedService:
    def __init__(self, name: str, parameter: str, key: SecretStr, timeout: float) -> None:
        self._name, self._parameter, self._timeout = name, parameter, timeout
        self._key = SecretStr(key.get_secret_value().strip())
        for part in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
            logging.getLogger(f"urllib3.{part}").addFilter(_hide_key)

    def get[Answer](
        self,
        url: str,
        query: dict[str, str],
        read: Callable[[Any], Answer],
        failure_from: Callable[[int, str], ServiceError],
    ) -> Answer:
        """`read` gets the JSON of a good reply; `failure_from` any other's status and reason."""
        try:
            keyed = query | {self._parameter: self._key.get_secret_value()}
            response = requests.get(url, params=keyed, timeout=self._timeout, allow_redirects=False)
            if response.status_code == 200:
                return read(response.json())
            failure = failure_from(response.status_code, self._reason(response))
        except Exception as error:
            failure = failure_of(self._name, error)
        raise failure  # outside the handlers, so that no error holding the URL is chained to it

    def _reason(self, response: requests.Response) -> str:
        try:
            error = response.json()["error"]
            reason = error if isinstance(error, str) else str(error["message"])
        except ValueError, LookupError, TypeError:
            return "no reason given"
        return _KEY_IN_URL.sub(r"\1=***", reason).replace(self._key.get_secret_value(), "***")[:200]


def _hide_key(record: logging.LogRecord) -> bool:
    if _KEY_IN_URL.search(message := record.getMessage()):
        record.msg, record.args = _KEY_IN_URL.sub(r"\1=***", message), ()
    return True
