"""Keeps a failing or slow part from failing or delaying the call."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import Any, NoReturn, TypeVar

from partcache._call import Call
from partcache._drivers import Flow, Wait
from partcache._errors import Fault
from partcache._meter import Meter
from partcache._workers import Workers

T = TypeVar("T")

_FAILURES_TO_OPEN = 3
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0


class Breaker:
    """Opens after several failures in a row, then lets one trial through after each pause."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures = 0
        self._pause = _FIRST_PAUSE
        self._next_trial = 0.0

    @property
    def open(self) -> bool:
        return self._failures >= _FAILURES_TO_OPEN

    def succeeded(self) -> None:
        self._failures, self._pause = 0, _FIRST_PAUSE

    def failed(self) -> None:
        with self._lock:
            self._failures += 1
            if self._failures == _FAILURES_TO_OPEN:
                self._next_trial = monotonic() + self._pause

    def claim_trial(self) -> bool:
        with self._lock:
            if monotonic() < self._next_trial:
                return False
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            self._next_trial = monotonic() + self._pause
            return True


class Guard:
    """Runs the work of one part on its own threads, so that a hung part starves no other.

    With no threads, the work runs in the caller's and can fail but not time out.
    """

    def __init__(self, part: str, threads: int, timeout: float, meter: Meter) -> None:
        self._part = part
        self._workers = Workers(part, threads) if threads else None
        self._timeout = timeout
        self._meter = meter
        self._breaker = Breaker()
        self._trial: Future[Any] | None = None

    def run(
        self, step: str, work: Callable[[], T], call: Call, *, finish_late: bool = False
    ) -> Flow[T]:
        """The result of `work`, or Fault. With `finish_late` it goes on after the time is up."""
        started = monotonic()
        try:
            if self._workers is None:
                try:
                    return work()
                except Exception as error:
                    self._fail("error", call, error)
            return (yield from self._run_on(self._workers, work, call, finish_late))
        finally:
            spent = monotonic() - started
            call.time_left -= spent
            self._meter.timed(step, spent)

    def close(self) -> None:
        if self._workers is not None:
            self._workers.close()

    def _run_on(
        self, workers: Workers, work: Callable[[], T], call: Call, finish_late: bool
    ) -> Flow[T]:
        if self._breaker.open:
            self._try_unseen(workers, work)
            self._fail("unavailable", call)
        allowed = call.time_left
        if allowed <= 0 and not finish_late:
            raise Fault("out_of_time")
        future = workers.submit(work)
        if allowed > 0:
            yield Wait(future, allowed)
        if not future.done():
            if finish_late or not future.cancel():
                workers.write_off(future)
            if allowed < self._timeout / 10:  # another part used up the time
                raise Fault("out_of_time")
            self._breaker.failed()
            self._fail("timeout", call)
        if (error := future.exception()) is not None:
            self._breaker.failed()
            self._fail("error", call, error)
        self._breaker.succeeded()
        return future.result()

    def _try_unseen(self, workers: Workers, work: Callable[[], Any]) -> None:
        """Test a broken part with real work, but keep no caller waiting for it."""
        if not self._breaker.claim_trial():
            return
        if self._trial is not None and not self._trial.cancel():
            workers.write_off(self._trial)

        def trial() -> None:
            started = monotonic()
            work()
            if monotonic() - started < self._timeout:
                self._breaker.succeeded()

        self._trial = workers.submit(trial)

    def _fail(self, how: str, call: Call, error: BaseException | None = None) -> NoReturn:
        reason = f"{self._part}_{how}"
        self._meter.fault(reason, call.labels, error)
        raise Fault(reason)
