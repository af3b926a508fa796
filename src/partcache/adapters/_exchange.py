"""One lookup and the store that may follow it. No fault in translation fails the user's call."""

import logging
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Generic, Self, TypeVar

from partcache._cache import SemanticCache
from partcache._request import Reply, Request
from partcache._result import Result
from partcache._scope import scope

logger = logging.getLogger("partcache")

Answer = TypeVar("Answer")


class Bypass(Exception):
    """The call has no safe key."""

    def __init__(self, reason: str, advice: str = "") -> None:
        self.reason = reason
        self.advice = advice


class Unstorable(Exception):
    """Raised with the cause for an answer that a hit could not stand in for."""


class Exchange(ABC, Generic[Answer]):
    """Subclasses translate. As a context manager, it releases the requests that wait for it."""

    result: Result
    asked: Request

    def __init__(self, cache: SemanticCache) -> None:
        self.cache = cache

    @abstractmethod
    def request(self) -> Request:
        """Raises Bypass where there is none."""

    @abstractmethod
    def revive(self, reply: Reply) -> Answer:
        """May raise: the entry is then removed, and the call is a miss."""

    @abstractmethod
    def record(self, answer: Answer) -> Reply:
        """Raises Unstorable for an answer that must not be stored."""

    def labelled(self, answer: Answer) -> Answer:
        """The answer with its provenance."""
        return answer

    def lookup_scope(self) -> AbstractContextManager[object]:
        return nullcontext()

    def lookup(self, *, coalesce: bool = True) -> Answer | None:
        if not self._admit():
            return None
        with self.lookup_scope():
            self.result = self.cache.lookup(self.asked, coalesce=coalesce)
            if (answer := self._revived()) is None and self.result.hit:
                self.cache.discard(self.result)
                with scope(refresh=True):
                    self.result = self.cache.lookup(self.asked)
        return answer

    async def alookup(self, *, coalesce: bool = True) -> Answer | None:
        if not self._admit():
            return None
        with self.lookup_scope():
            self.result = await self.cache.alookup(self.asked, coalesce=coalesce)
            if (answer := self._revived()) is None and self.result.hit:
                await self.cache.adiscard(self.result)
                with scope(refresh=True):
                    self.result = await self.cache.alookup(self.asked)
        return answer

    def store(self, answer: Answer) -> None:
        self.cache.store(self.result, self.recorded(answer))

    async def astore(self, answer: Answer) -> None:
        await self.cache.astore(self.result, self.recorded(answer))

    def recorded(self, answer: Answer) -> Reply:
        """The answer as a reply, which is marked as failed if it cannot be stored."""
        try:
            return self.record(answer)
        except Unstorable as refusal:
            cause = str(refusal)
        except Exception as error:
            cause = _translation_failed(error)
        if self.result.status == "miss":
            warn_once(f"An answer was not stored. {cause}")
        return Reply(finish_reason="failed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if hasattr(self, "result"):
            self.result.release()

    def _admit(self) -> bool:
        try:
            self.asked = self.request()
        except Bypass as bypass:
            self.result = self.cache.bypass(bypass.reason, bypass.advice)
        except Exception as error:
            self.result = self.cache.bypass("malformed_request", _translation_failed(error))
        else:
            return True
        return False

    def _revived(self) -> Answer | None:
        try:
            return None if self.result.reply is None else self.revive(self.result.reply)
        except Exception as error:
            warn_once(f"A stored answer could not be rebuilt. {_translation_failed(error)}")
            return None


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    logger.warning("partcache: %s", message)


def _translation_failed(error: Exception) -> str:
    # The error's own text may quote a prompt or a credential.
    logger.debug("A translation failed.", exc_info=error)
    return f"Translating it raised {type(error).__name__}."
