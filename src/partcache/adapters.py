"""What framework adapters share."""

import asyncio
import json
import logging
import re
import secrets
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Generator,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, Protocol, TypeVar

from partcache._cache import SemanticCache
from partcache._gate import unstorable_reason
from partcache._request import Reply, Request
from partcache._result import Result
from partcache._scope import scope as nested_scope

__all__ = [
    "afind",
    "apaced",
    "ascoped",
    "find",
    "fits_schema",
    "is_complete",
    "is_setting",
    "new_call_id",
    "paced",
    "requested_schema",
    "scoped",
    "split_for_replay",
    "swap_ids",
    "tool_schemas",
    "warn_once",
]

T = TypeVar("T")

_CHUNK_CHARS = 24
_MAX_CHUNKS = 512
_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_CREDENTIAL = re.compile(
    r"(api_?key|access_key(_id)?|secret(_key)?|password|credentials"
    r"|(auth|access|api|session|ad|async)_token(_provider)?)$"
)
# What a stand-in model notes about its calls. `max_tool_calls` and the like are settings.
_TALLY = re.compile(
    r"""_*( i | count | counter | (?!\w*(tool|function|max))\w*(calls|invocations)
          | (call|request|invocation)s?_(count|counter|log|made) | (seen|received)(_\w+)? )""",
    re.VERBOSE,
)
_ARGUMENT_FIELDS = ("args", "arguments", "input", "tool_kwargs")


class _Restorable(Protocol):
    """A `Scope`, or other state that an adapter keeps in a context variable."""

    def restored(self) -> AbstractContextManager[Any]: ...


def is_complete(finish_reason: str | None) -> bool:
    """Whether a reply that ended this way may be stored, for an answer built from several."""
    return unstorable_reason("", Reply("any", finish_reason=finish_reason)) is None


@lru_cache(maxsize=4096)
def is_setting(model_class: type, attribute: str) -> bool:
    """False for a credential, a tally of calls or a name in the class's `partcache_ignore`."""
    is_listed = attribute in getattr(model_class, "partcache_ignore", ())
    return not (is_listed or _CREDENTIAL.search(attribute) or _TALLY.fullmatch(attribute))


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


def new_call_id(old: str) -> str:
    """A tool-call id like the provider's own. Some accept only their prefix, or their length."""
    prefix = old[: old.find("_") + 1]
    return prefix + secrets.token_hex(16)[: max(9, len(old) - len(prefix))]


def swap_ids(data: Any, new_ids: dict[str, str]) -> Any:
    """A copy of JSON data with those ids replaced wherever a field holds an id.

    Providers repeat a call's id in several places. Other text that equals one is left alone.
    """
    if isinstance(data, list):
        return [swap_ids(item, new_ids) for item in data]
    if isinstance(data, dict):
        return {
            key: new_ids.get(value, value)
            if key in _ID_FIELDS and isinstance(value, str)
            else (value if key in _ARGUMENT_FIELDS else swap_ids(value, new_ids))
            for key, value in data.items()
        }
    return data


def fits_schema(arguments: Any, schema: Any) -> bool:
    """Whether a tool call's arguments fit a JSON schema or a pydantic class."""
    return unstorable_reason("", Reply(json.dumps(arguments)), schema) is None


def tool_schemas(tools: Sequence[Any]) -> dict[Any, Any]:
    """The schema of each tool's arguments by the tool's name, as OpenAI and Anthropic spell it."""
    specs = [tool.get("function", tool) for tool in tools if isinstance(tool, Mapping)]
    return {s.get("name"): s.get("parameters") or s.get("input_schema") or {} for s in specs}


def requested_schema(wanted: Any) -> Any:
    """The schema that a `response_format` or `format` asks for: {} for any JSON, None for text."""
    if isinstance(wanted, type):
        return wanted
    if wanted in ("json", {"type": "json_object"}):
        return {}
    if not isinstance(wanted, Mapping) or wanted.get("type") == "text":
        return None
    is_wrapped = wanted.get("type") == "json_schema"
    return wanted.get("json_schema", wanted).get("schema", {}) if is_wrapped else wanted


def find(
    cache: SemanticCache, request: Request, rebuild: Callable[[Reply], T], *, coalesce: bool
) -> tuple[Result, T | None]:
    """Look up and rebuild a hit. An entry that cannot be rebuilt is removed and becomes a miss."""
    result = cache.lookup(request, coalesce=coalesce)
    if (answer := _rebuilt(result, rebuild)) is None and result.hit:
        cache.discard(result)
        with nested_scope(refresh=True):
            result = cache.lookup(request)
    return result, answer


async def afind(
    cache: SemanticCache, request: Request, rebuild: Callable[[Reply], T], *, coalesce: bool
) -> tuple[Result, T | None]:
    result = await cache.alookup(request, coalesce=coalesce)
    if (answer := _rebuilt(result, rebuild)) is None and result.hit:
        await cache.adiscard(result)
        with nested_scope(refresh=True):
            result = await cache.alookup(request)
    return result, answer


def _rebuilt(result: Result, rebuild: Callable[[Reply], T]) -> T | None:
    try:
        return None if result.reply is None else rebuild(result.reply)
    except Exception as error:
        warn_once(f"A stored answer could not be rebuilt: {type(error).__name__}.")
        return None


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    logging.getLogger("partcache").warning("partcache: %s", message)
