"""One lookup and the store that may follow it. No fault in translation fails the user's call."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, Self, TypeVar
from uuid import UUID

from langchain_partcache._call import Bypass
from langchain_partcache._observer import observer
from partcache import Reply, Request, Result, SemanticCache, scope
from partcache.adapters import afind, find, warn_once

Answer = TypeVar("Answer")


class Exchange(ABC, Generic[Answer]):
    """As a context manager, it releases identical requests that wait for this one."""

    result: Result
    parent_run_id: UUID | None = None

    def __init__(self, cache: SemanticCache) -> None:
        self.cache = cache

    @abstractmethod
    def labelled(self, answer: Answer) -> Answer:
        """The answer with its provenance."""

    @abstractmethod
    def _request(self) -> Request:
        """Raises Bypass where there is none."""

    @abstractmethod
    def _rebuild(self, reply: Reply) -> Answer:
        """May raise: the entry is then removed, and the call is a miss."""

    @abstractmethod
    def _reply(self, answer: Answer) -> Reply:
        """Raises Bypass for an answer that must not be stored."""

    def lookup(self, *, coalesce: bool) -> Answer | None:
        if (request := self._admitted()) is None:
            return None
        with self._fresh_if_retrying():
            self.result, answer = find(self.cache, request, self._rebuild, coalesce=coalesce)
        observer().follow(self.parent_run_id, self.cache, self.result, is_async=False)
        return None if answer is None else self.labelled(answer)

    async def alookup(self, *, coalesce: bool) -> Answer | None:
        if (request := self._admitted()) is None:
            return None
        await observer().discards_finished()
        with self._fresh_if_retrying():
            self.result, answer = await afind(self.cache, request, self._rebuild, coalesce=coalesce)
        observer().follow(self.parent_run_id, self.cache, self.result, is_async=True)
        return None if answer is None else self.labelled(answer)

    def _admitted(self) -> Request | None:
        """None if the call bypasses the cache."""
        try:
            return self._request()
        except Bypass as bypass:
            self.result = self.cache.bypass(bypass.reason, bypass.advice)
        except Exception as error:
            advice = f"The call could not be translated: {type(error).__name__}."
            self.result = self.cache.bypass("malformed_request", advice)
        return None

    def store(self, answer: Answer) -> None:
        if reply := self._storable(answer):
            self.cache.store(self.result, reply)

    async def astore(self, answer: Answer) -> None:
        if reply := self._storable(answer):
            await self.cache.astore(self.result, reply)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if hasattr(self, "result"):
            self.result.release()

    def _fresh_if_retrying(self) -> AbstractContextManager[object]:
        """The answer that a retry would find may be what made the attempt before it fail."""
        return scope(refresh=True) if observer().is_retrying(self.parent_run_id) else nullcontext()

    def _storable(self, answer: Answer) -> Reply | None:
        try:
            return self._reply(answer)
        except Bypass as bypass:
            advice = bypass.advice
        except Exception as error:
            advice = f"It could not be translated: {type(error).__name__}."
        if self.result.status == "miss":
            warn_once(f"An answer was not stored. {advice}")
        self.result.release()
        return None
