"""Threads, locks and sockets do not survive a fork, so each process has an engine of its own."""

import os
import threading
from collections.abc import Callable

from partcache._engine import Engine


class PerProcess:
    def __init__(self, build: Callable[[bool], Engine]) -> None:
        self._build = build
        # A child keeps its parent's engine, since freeing it would close what the parent uses.
        self._engines = {os.getpid(): build(False)}
        self._building: dict[int, threading.Lock] = {}
        self._closed = False

    def __call__(self) -> Engine:
        pid = os.getpid()
        if pid not in self._engines:
            with self._building.setdefault(pid, threading.Lock()):
                if pid not in self._engines:
                    self._engines[pid] = self._build(True)
                    if self._closed:
                        self._engines[pid].close()
        return self._engines[pid]

    def close(self) -> None:
        self._closed = True
        if engine := self._engines.get(os.getpid()):
            engine.close()
