"""Calling a rate-limited service politely: a pause between calls, bounded retries and a time budget."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_not_exception_type

from forecasting.core.errors import ForecastError


class ServiceError(ForecastError):
    """A request failed, and repeating it would not help."""


class TransientError(ServiceError):
    """A request failed in a way that may pass, such as a time-out."""


class BadReplyError(TransientError):
    """An empty or garbled reply. It may be the fault of what was asked for, so it proves no outage."""


class ThrottledError(TransientError):
    """The service asked for fewer requests."""


class GaveUpError(ServiceError):
    """No request was sent: the service is being left alone for the rest of the run."""


class OutOfTurnError(GaveUpError):
    """Nothing is wrong: the run has had its time or allowance."""


def failure_of(service: str, error: Exception) -> TransientError:
    """What a client library's error means. Its text is left out: it can hold a token or a password."""
    name = type(error).__name__
    if isinstance(error, OSError) and name not in ("JSONDecodeError", "HTTPError"):  # requests or curl_cffi
        return TransientError(f"{service} could not be reached ({name})")
    return BadReplyError(f"{service}'s reply could not be read ({name})")


@dataclass
class Pacer:
    """One per service and run. Times are seconds.

    The pacer gives up for the run when the budget is spent or a call is still throttled on its last attempt,
    and for the step when `most_failures` calls in a row find the service down. After as many bad replies it
    carries on, but without retries until one is good.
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
    sleep: Callable[[float], None] = field(default_factory=lambda: time.sleep)
    clock: Callable[[], float] = field(default_factory=lambda: time.monotonic)
    gave_up: str | None = field(default=None, init=False)
    """Why no more requests are sent."""

    def __post_init__(self) -> None:
        self._deadline = self.clock() + self.budget
        self._ready_at = self.clock()
        self._throttled = False
        self.begin_step()

    @property
    def time_left(self) -> float:
        return self._deadline - max(self.clock(), self._ready_at)

    def begin_step(self, budget: float = math.inf) -> None:
        """Turn to another kind of request, which the last kind's faults say nothing about.

        The step's first call is made however small its own `budget` is.
        """
        self._step_deadline = self.clock() + budget
        self._calls = self._failures = self._bad_replies = 0
        if not self._throttled:
            self.gave_up = None

    def call[Answer](self, request: Callable[[], Answer]) -> Answer:
        """Run `request`, which raises a ServiceError to say how it failed. The last such error escapes."""
        if not self.gave_up and (self.time_left < 0 or (self._calls and self.clock() > self._step_deadline)):
            self.gave_up = f"the time budget for {self.service} is spent"
            raise OutOfTurnError(self.gave_up)
        if self.gave_up:
            raise GaveUpError(self.gave_up)
        if (wait := self._ready_at - self.clock()) > 0:
            self.sleep(wait)
        failures, bad_replies = self._failures, self._bad_replies
        hopeless = BadReplyError if bad_replies >= self.most_failures else ()
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError) & retry_if_not_exception_type(hopeless),
            wait=self._wait,
            stop=self._stop,
            sleep=self.sleep,
            reraise=True,
        )
        self._calls, self._failures, self._bad_replies = self._calls + 1, 0, 0
        try:
            return retrying(request)
        except ThrottledError:
            self._throttled, self.gave_up = True, f"{self.service} is limiting requests"
            raise
        except BadReplyError:
            self._bad_replies = bad_replies + 1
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
