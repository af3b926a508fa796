"""Finish reasons, tool calls and response schemas, as providers spell them."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from partcache._gate import unstorable_reason
from partcache._request import Reply

_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_ARGUMENT_FIELDS = ("args", "arguments", "input", "tool_kwargs")


def is_complete(finish_reason: str | None) -> bool:
    """Whether a reply that ended this way may be stored, for an answer built from several."""
    return unstorable_reason("", Reply("any", finish_reason=finish_reason)) is None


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
