"""The way of one call through the cache: plain or streamed, sync or async."""

from abc import abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import AbstractContextManager, aclosing, closing, nullcontext
from typing import Any, TypeVar

from partcache import SemanticCache, current_scope
from partcache.adapters import Exchange, apaced, ascoped, paced, scoped

T = TypeVar("T")


def checked(cache: object) -> SemanticCache:
    if not isinstance(cache, SemanticCache):
        raise TypeError(f"cache must be a partcache.SemanticCache, not {type(cache).__name__}.")
    return cache


class ModelExchange(Exchange[T]):
    """A call that can also be answered by chunks, the last of which stands for the whole.

    A stream's lookup waits for the first read, so one that nobody reads keeps nobody waiting.
    """

    @abstractmethod
    def replay(self, answer: T) -> Iterator[T]: ...

    def before_model(self) -> None:
        """Runs after a miss or a bypass."""

    def see(self, chunk: T) -> None:
        """Shown each of the model's chunks before `record` gets the last."""

    def restored(self) -> AbstractContextManager[Any]:
        """Surrounds the model's work."""
        return nullcontext()

    def call(self, model: Callable[[], T]) -> T:
        with self:
            if (answer := self.lookup()) is None:
                self.before_model()
                with self.restored():
                    answer = model()
                self.store(answer)
        return self.labelled(answer)

    async def acall(self, model: Callable[[], Awaitable[T]]) -> T:
        with self:
            if (answer := await self.alookup()) is None:
                self.before_model()
                with self.restored():
                    answer = await model()
                await self.astore(answer)
        return self.labelled(answer)

    def stream(self, model: Callable[[], Iterator[T]], pause: float) -> Generator[T, None, None]:
        return scoped(self._stream(model, pause), current_scope())

    def astream(
        self, model: Callable[[], Awaitable[AsyncGenerator[T, None]]], pause: float
    ) -> AsyncGenerator[T, None]:
        return ascoped(self._astream(model, pause), current_scope())

    def _stream(self, model: Callable[[], Iterator[T]], pause: float) -> Iterator[T]:
        with self:
            if (last := self.lookup()) is not None:
                yield from map(self.labelled, paced(self.replay(last), pause))
                return
            self.before_model()
            with self.restored():
                chunks = model()
            with closing(scoped(iter(chunks), self)) as watched:
                for last in watched:
                    self.see(last)
                    yield self.labelled(last)
            if last is not None:
                self.store(last)

    async def _astream(
        self, model: Callable[[], Awaitable[AsyncGenerator[T, None]]], pause: float
    ) -> AsyncGenerator[T, None]:
        with self:
            if (last := await self.alookup()) is not None:
                async for chunk in apaced(self.replay(last), pause):
                    yield self.labelled(chunk)
                return
            self.before_model()
            with self.restored():
                chunks = await model()
            async with aclosing(ascoped(chunks, self)) as watched:
                async for last in watched:
                    self.see(last)
                    yield self.labelled(last)
            if last is not None:
                await self.astore(last)
