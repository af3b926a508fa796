"""Lets identical concurrent misses wait for the first one's answer."""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future
from typing import NamedTuple


class Caller(NamedTuple):
    thread: int
    task: object
    """None for a caller that blocks its thread."""

    @classmethod
    def blocking(cls) -> "Caller":
        return cls(threading.get_ident(), None)

    @classmethod
    def awaiting(cls) -> "Caller":
        return cls(threading.get_ident(), asyncio.current_task())

    def would_stall(self, leader: "Caller") -> bool:
        """Whether the leader cannot go on while this caller waits, as with an unread stream."""
        separate_tasks = None not in (self.task, leader.task) and self.task is not leader.task
        return self.thread == leader.thread and not separate_tasks


class Flights:
    def __init__(self) -> None:
        self._lock = threading.RLock()  # the garbage collector may close a stream at any moment
        self._flying: dict[str, tuple[Caller, Future[None]]] = {}
        self._landed: deque[str] = deque(maxlen=1024)
        self.landings = 0

    def join(self, key: str, caller: Caller, landings_seen: int) -> Future[None] | bool:
        """What to wait for. True: the caller leads and must `land`. False: it goes on alone."""
        with self._lock:
            if key in self._flying:
                leader, landed = self._flying[key]
                return False if caller.would_stall(leader) else landed
            landed = Future()
            unseen = self.landings - landings_seen
            if unseen and key in list(self._landed)[-unseen:]:
                # A leader finished between this caller's miss and now.
                landed.set_result(None)
                return landed
            self._flying[key] = (caller, landed)
            return True

    def land(self, key: str) -> None:
        with self._lock:
            _, landed = self._flying.pop(key)
            self._landed.append(key)
            self.landings += 1
        landed.set_result(None)
