"""Calling a rate-limited service politely: a pause between calls, bounded retries and a time budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from forecasting.errors import ForecastError

Answer = TypeVar("Answer")


class ServiceError(ForecastError):
    """A request failed, and repeating it would not help."""


class TransientError(ServiceError):
    """A request failed in a way that may pass: a time-out, a 5xx, a garbled reply."""


class ThrottledError(TransientError):
    """The service asked for fewer requests."""


class GaveUpError(ServiceError):
    """No request was sent: the service is being left alone for the rest of the run."""


@dataclass
class Pacer:
    """One per service and run. Times are seconds.

    The pacer gives up on the service when the budget is spent, when a call is still throttled on its last
    attempt, or when `most_failures` calls in a row have used up their attempts.
    """

    service: str
    pause: float
    """Between one attempt's end and the next call."""
    retry_wait: float
    """After a transient fault; doubles with each attempt."""
    throttle_wait: float
    """After being throttled; doubles with each attempt."""
    budget: float
    """For all calls and waits together, from the pacer's making."""
    attempts: int = 3
    most_failures: int = 5
    sleep: Callable[[float], None] = time.sleep
    clock: Callable[[], float] = time.monotonic
    gave_up: str | None = field(default=None, init=False)
    """Why no more requests are sent."""

    def __post_init__(self) -> None:
        self._deadline = self.clock() + self.budget
        self._ready_at = self.clock()
        self._failures = 0

    def call(self, request: Callable[[], Answer]) -> Answer:
        """Run `request`, which raises a ServiceError to say how it failed. The last such error escapes."""
        if not self.gave_up and max(self.clock(), self._ready_at) > self._deadline:
            self.gave_up = f"the time budget for {self.service} is spent"
        if self.gave_up:
            raise GaveUpError(self.gave_up)
        if (wait := self._ready_at - self.clock()) > 0:
            self.sleep(wait)
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=self._wait,
            stop=self._stop,
            sleep=self.sleep,
            reraise=True,
        )
        failures, self._failures = self._failures, 0
        try:
            return retrying(request)
        except ThrottledError:
            self.gave_up = f"{self.service} is limiting requests"
            raise
        except TransientError as error:
            self._failures = failures + 1
            if self._failures >= self.most_failures:
                self.gave_up = f"{self.service} failed {self._failures} times in a row ({error})"
            raise
        finally:
            self._ready_at = self.clock() + self.pause

    def _wait(self, state: RetryCallState) -> float:
        throttled = state.outcome is not None and isinstance(state.outcome.exception(), ThrottledError)
        first = self.throttle_wait if throttled else self.retry_wait
        return max(self.pause, first * 2 ** (state.attempt_number - 1))

    def _stop(self, state: RetryCallState) -> bool:
        return state.attempt_number >= self.attempts or self.clock() + state.upcoming_sleep > self._deadline
