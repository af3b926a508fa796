"""Reads answers of the core, LangChain and LlamaIndex alike, without importing either."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from partcache._request import Usage
from partcache._result import Provenance, Result

_PROVENANCE_HOLDERS = ("response_metadata", "additional_kwargs", "metadata")
# Where LangChain, Anthropic and OpenAI's two APIs put the counts, below their usage.
_READS = (
    "cache_read_tokens",
    "input_token_details.cache_read",
    "cache_read_input_tokens",
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
)
_WRITES = (
    "cache_write_tokens",
    "input_token_details.cache_creation",
    "cache_creation_input_tokens",
)


def provenance_of(answer: object) -> Provenance:
    if isinstance(answer, Result):
        return answer.provenance
    if fields := _first(answer, *(f"{holder}.cache" for holder in _PROVENANCE_HOLDERS)):
        return Provenance(**fields)
    raise AssertionError(
        f"This {type(answer).__name__} has no provenance: it did not pass the cache."
    )


def content_of(answer: object) -> dict[str, Any]:
    """What the caller acts on: the text, and tool calls without their ids."""
    blocks = _first(answer, "message.blocks") or ()
    calls = _first(answer, "tool_calls") or [b for b in blocks if _first(b, "tool_name")]
    text = _first(answer, "text", "message.content", "response")
    return {
        "text": str(text or ""),
        "tool_calls": [
            {
                "name": _first(c, "name", "tool_name"),
                "args": parsed(_first(c, "args", "tool_kwargs")),
            }
            for c in calls
        ],
        "data": _first(answer, "reply.data"),
    }


def usage_of(answer: object) -> Usage:
    usage = _first(answer, "reply.usage", "usage_metadata", "usage", "raw.usage") or answer
    return Usage(
        cache_read_tokens=_first(usage, *_READS) or 0,
        cache_write_tokens=_first(usage, *_WRITES) or 0,
    )


def parsed(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def _first(root: object, *paths: str) -> Any:
    """The first value found along dotted paths of attributes or keys."""
    for path in paths:
        value: Any = root
        for name in path.split("."):
            value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if value is not None:
            return value
    return None
