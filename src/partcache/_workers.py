"""Threads for work that may hang."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from partcache._scope import Scope

T = TypeVar("T")

_IDLE_SECONDS = 30
_MAX_STUCK = 64
_MAX_QUEUED = 4096


class Workers:
    """Unlike a ThreadPoolExecutor's, these never delay exit, and a stuck one is replaced."""

    def __init__(self, name: str, size: int) -> None:
        self._name = f"partcache-{name}"
        self._size = size
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0
        self._stuck: set[Future[Any]] = set()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._unfinished >= _MAX_QUEUED:
                future.set_exception(TimeoutError("too much work is waiting"))
                return future
            self._unfinished += 1
            self._jobs.put((future, work))
            self._grow()
        return future

    def write_off(self, future: Future[Any]) -> None:
        """Its thread may never return, so it stops counting towards the size."""
        with self._lock:
            if future.running() and len(self._stuck) < _MAX_STUCK:
                self._stuck.add(future)
                self._grow()

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _grow(self) -> None:
        if self._threads < min(self._unfinished, self._size + len(self._stuck)):
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
            self._threads += 1

    def _serve(self) -> None:
        # A user's verifier may itself call a cached model.
        with Scope(bypass=True).restored():
            while self._serve_one():
                pass

    def _serve_one(self) -> bool:
        try:
            job = self._jobs.get(timeout=_IDLE_SECONDS)
        except Empty:
            job = None
        if job is not None:
            _run(*job)
        with self._lock:
            if job is not None:
                self._unfinished -= 1
                self._stuck.discard(job[0])
            surplus = self._threads > self._size + len(self._stuck)
            if surplus or (job is None and self._threads > self._unfinished):
                self._threads -= 1
                return False
            return True


def _run(future: Future[T], work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
