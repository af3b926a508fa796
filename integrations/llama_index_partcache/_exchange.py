"""The way of one call through the cache: plain or streamed, sync or async."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import AbstractContextManager, aclosing, closing, nullcontext
from typing import Any, Generic, TypeVar

from partcache import Reply, Request, Result, SemanticCache, current_scope, scope
from partcache.adapters import afind, apaced, ascoped, find, paced, scoped, warn_once

logger = logging.getLogger("partcache")

T = TypeVar("T")


class Bypass(Exception):
    """Raised with a reason and advice for a call that has no safe key."""


class Unstorable(Exception):
    """Raised with the cause for an answer that a hit could not reproduce."""


def checked(cache: object) -> SemanticCache:
    if not isinstance(cache, SemanticCache):
        raise TypeError(f"cache must be a partcache.SemanticCache, not {type(cache).__name__}.")
    return cache


class Exchange(ABC, Generic[T]):
    """One call whose answer is a `T`. Subclasses translate; no fault of theirs fails the call."""

    def __init__(self, cache: SemanticCache) -> None:
        self.cache = cache
        self._missed = False
        self.settings: dict[str, Any] = {}
        """What `request` adds to the scope of the lookup."""

    @abstractmethod
    def request(self) -> Request: ...

    @abstractmethod
    def revive(self, reply: Reply) -> T: ...

    @abstractmethod
    def record(self, answer: T) -> Reply: ...

    def prepare(self, request: Request) -> None:
        """Runs after a miss, before the model is called."""

    def labelled(self, answer: T, result: Result) -> T:
        return answer

    def restored(self) -> AbstractContextManager[Any]:
        """Surrounds the model's work."""
        return nullcontext()

    def call(self, model: Callable[[], T]) -> T:
        result, answer = self.find()
        if answer is None:
            with result:
                with self.restored():
                    answer = model()
                self.cache.store(result, self.recorded(answer))
        return self.labelled(answer, result)

    async def acall(self, model: Callable[[], Awaitable[T]]) -> T:
        result, answer = await self.afind()
        if answer is None:
            with result:
                with self.restored():
                    answer = await model()
                await self.cache.astore(result, self.recorded(answer))
        return self.labelled(answer, result)

    def find(self) -> tuple[Result, T | None]:
        if isinstance(request := self._prepared(), Result):
            return request, None
        with self._lookup_scope():
            found = find(self.cache, request, self.revive, coalesce=True)
        return self._noted(request, *found)

    async def afind(self) -> tuple[Result, T | None]:
        if isinstance(request := self._prepared(), Result):
            return request, None
        with self._lookup_scope():
            found = await afind(self.cache, request, self.revive, coalesce=True)
        return self._noted(request, *found)

    def recorded(self, answer: T) -> Reply:
        try:
            return self.record(answer)
        except Unstorable as refusal:
            cause = str(refusal)
        except Exception as error:
            logger.debug("An answer cannot be stored.", exc_info=True)
            cause = f"Translating it raised {type(error).__name__}."
        if self._missed:
            warn_once(f"An answer was not stored. {cause}")
        return Reply(finish_reason="failed")

    def _noted(self, request: Request, result: Result, answer: T | None) -> tuple[Result, T | None]:
        if result.status == "miss":
            self._missed = True
            self.prepare(request)
        return result, answer

    def _prepared(self) -> Request | Result:
        try:
            return self.request()
        except Bypass as bypass:
            return self.cache.bypass(*bypass.args)
        except Exception as error:
            # The error's own text may quote a prompt or a credential.
            logger.debug("A call cannot be described.", exc_info=True)
            advice = f"Reading the call's model and messages raised {type(error).__name__}."
            return self.cache.bypass("unreadable_request", advice)

    def _lookup_scope(self) -> AbstractContextManager[Any]:
        return scope(**self.settings) if self.settings else nullcontext()


class StreamingExchange(Exchange[T]):
    """A call that can also be answered by chunks, the last of which stands for the whole.

    The lookup waits for the first read, so a stream that nobody reads keeps nobody waiting.
    """

    @abstractmethod
    def replay(self, answer: T) -> Iterator[T]: ...

    def see(self, chunk: T) -> None:
        """Shown each of the model's chunks before `record` gets the last."""

    def stream(self, model: Callable[[], Iterator[T]], pause: float) -> Generator[T, None, None]:
        return scoped(self._stream(model, pause), current_scope())

    def astream(
        self, model: Callable[[], Awaitable[AsyncGenerator[T, None]]], pause: float
    ) -> AsyncGenerator[T, None]:
        return ascoped(self._astream(model, pause), current_scope())

    def _stream(self, model: Callable[[], Iterator[T]], pause: float) -> Iterator[T]:
        result, last = self.find()
        if last is not None:
            yield from (self.labelled(chunk, result) for chunk in paced(self.replay(last), pause))
            return
        with result:
            with self.restored():
                chunks = model()
            with closing(scoped(iter(chunks), self)) as watched:
                for last in watched:
                    self.see(last)
                    yield self.labelled(last, result)
            if last is not None:
                self.cache.store(result, self.recorded(last))

    async def _astream(
        self, model: Callable[[], Awaitable[AsyncGenerator[T, None]]], pause: float
    ) -> AsyncGenerator[T, None]:
        result, last = await self.afind()
        if last is not None:
            async for chunk in apaced(self.replay(last), pause):
                yield self.labelled(chunk, result)
            return
        with result:
            with self.restored():
                chunks = await model()
            async with aclosing(ascoped(chunks, self)) as watched:
                async for last in watched:
                    self.see(last)
                    yield self.labelled(last, result)
            if last is not None:
                await self.cache.astore(result, self.recorded(last))
