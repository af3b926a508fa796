"""The way of a request is written once, as a generator that yields whenever it has to wait.

`run` waits by blocking and `arun` by awaiting. Nothing else differs between sync and async.
"""

import asyncio
from collections.abc import Generator
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """Resume when the future is done or the time is up."""

    future: Future[Any]
    seconds: float


Flow = Generator[Wait, None, T]


def run(flow: Flow[T]) -> T:
    with closing(flow):
        while True:
            try:
                future, seconds = next(flow)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]
            with suppress(TimeoutError, CancelledError):
                future.exception(seconds)


async def arun(flow: Flow[T]) -> T:
    with closing(flow):
        while True:
            try:
                future, seconds = next(flow)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]
            await _settled(future, seconds)


async def _settled(future: Future[Any], seconds: float) -> None:
    # asyncio.wrap_future would cancel a future that other callers share.
    loop = asyncio.get_running_loop()
    woken = loop.create_future()

    def wake() -> None:
        if not woken.done():
            woken.set_result(None)

    def wake_from_thread(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(wake)

    future.add_done_callback(wake_from_thread)
    timer = loop.call_later(seconds, wake)
    try:
        await woken
    finally:
        timer.cancel()
