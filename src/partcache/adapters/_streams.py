"""Replaying a hit as a stream, and keeping a stream in its scope."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")

_CHUNK_CHARS = 24
_MAX_CHUNKS = 512


class _Restorable(Protocol):
    """A `Scope`, or other state that an adapter keeps in a context variable."""

    def restored(self) -> AbstractContextManager[Any]: ...


def split_for_replay(text: str) -> list[str]:
    """Pieces of about 24 characters, longer for a very long text, whose chunks cost more."""
    size = max(_CHUNK_CHARS, -(-len(text) // _MAX_CHUNKS))
    return [text[start : start + size] for start in range(0, len(text), size)]


def paced(chunks: Iterator[T], pause: float) -> Iterator[T]:
    """The chunks with `pause` seconds between them."""
    for index, chunk in enumerate(chunks):
        if index and pause:
            time.sleep(pause)
        yield chunk


async def apaced(chunks: Iterator[T], pause: float) -> AsyncIterator[T]:
    for index, chunk in enumerate(chunks):
        if index:
            await asyncio.sleep(pause)
        yield chunk


def scoped(stream: Iterator[T], scope: _Restorable) -> Generator[T, None, None]:
    """Advance a lazy stream in `scope`, without that scope reaching its consumer."""
    try:
        while True:
            with scope.restored():
                try:
                    item = next(stream)
                except StopIteration:
                    return
            yield item
    finally:
        if close := getattr(stream, "close", None):
            close()


async def ascoped(stream: AsyncIterator[T], scope: _Restorable) -> AsyncGenerator[T, None]:
    try:
        while True:
            with scope.restored():
                try:
                    item = await anext(stream)
                except StopAsyncIteration:
                    return
            yield item
    finally:
        if close := getattr(stream, "aclose", None):
            await close()
