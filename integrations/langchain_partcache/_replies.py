"""LangChain's generations as the core's Reply, and back."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, Generation
from pydantic import BaseModel

from langchain_partcache._messages import without_stream_marks
from partcache import Provenance, Reply, Usage
from partcache.adapters import is_complete, new_call_id, swap_ids

_FINISH_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_OF_THE_FIRST_CALL = re.compile(
    r"""(?!model)(\w+_)?id | \w*(headers|gateway)\w* | created\w* | \w+_duration | metrics
        | user | metadata | ResponseMetadata | safety_identifier | prompt_cache_key
        | container | context | conversation | cache""",
    re.VERBOSE,
)
_USAGE = re.compile(r"\w*usage\w*|\w*eval_count|cost")
_SELF_CONTAINED_BLOCKS = ("text", "function_call", "tool_call")


def reply_of(generations: Sequence[Generation], *, names_model: bool) -> Reply:
    first = generations[0]
    messages = [g.message for g in generations if isinstance(g, ChatGeneration)]
    data = [_stored_generation(generation) for generation in generations]
    if data[0].get("content") == first.text:
        del data[0]["content"]
    metadata = _metadata_of(first)
    version = metadata.get("model_name") or metadata.get("model")
    return Reply(
        str(first.text),
        data=data,
        structured=any(map(_calls_tools, messages)),
        finish_reason=finish_of(generations),
        model_version=_once(version) if names_model and isinstance(version, str) else None,
        usage=usage_of(messages[:1]),  # each of n choices reports the whole call's usage
    )


def generations_of(reply: Reply, *, run_id: object, chat: bool, schema: Any) -> list[Generation]:
    stored = [{"content": reply.text} | item for item in reply.data or [{}]]
    if not chat:
        return [Generation(text=s["content"], generation_info=s.get("info")) for s in stored]
    generations: list[Generation] = []
    for index, item in enumerate(stored):
        message = rebuilt_message(item, f"lc_run--{run_id}-{index}")
        if not message.tool_calls and (item.get("parsed") or isinstance(schema, type)):
            message.additional_kwargs["parsed"] = _parsed(message.text, schema)
        generations.append(ChatGeneration(message=message, generation_info=item.get("info")))
    return generations


def label(generation: Generation, provenance: Provenance, *, is_ours: bool) -> None:
    if not isinstance(generation, ChatGeneration):
        info = generation.generation_info or {}
        generation.generation_info = info | {"cache": provenance.as_dict()}
    elif is_ours:
        generation.message.response_metadata["cache"] = provenance.as_dict()
    else:
        generation.message = labelled(generation.message, provenance)


def labelled(message: BaseMessage, provenance: Provenance) -> BaseMessage:
    """A copy, since a model may hand out one message object again and again."""
    metadata = message.response_metadata | {"cache": provenance.as_dict()}
    return message.model_copy(update={"response_metadata": metadata})


def _stored_generation(generation: Generation) -> dict[str, Any]:
    if isinstance(generation, ChatGeneration):
        stored = stored_message(generation.message, generation.generation_info)
    else:
        stored = {"content": generation.text}
    if generation.generation_info is not None:
        stored["info"] = _impersonal(generation.generation_info)
    return stored


def stored_message(message: BaseMessage, info: dict[str, Any] | None = None) -> dict[str, Any]:
    extras = dict(message.additional_kwargs)
    calls = getattr(message, "tool_calls", [])
    content = message.content
    return {
        "content": content if isinstance(content, str) else _stored_blocks(content, calls),
        "parsed": extras.pop("parsed", None) is not None,
        "extras": extras,
        "metadata": _impersonal((info or {}) | message.response_metadata),
        "tool_calls": calls,
        "name": message.name,
    }


def rebuilt_message(stored: dict[str, Any], message_id: str) -> AIMessage:
    if calls := stored.get("tool_calls"):
        new_ids = {call["id"]: new_call_id(call["id"]) for call in calls if call["id"]}
        stored = swap_ids(stored, new_ids)
        for name, extra in stored["extras"].items():
            if isinstance(extra, dict):  # Gemini files its signatures under the calls' ids
                stored["extras"][name] = {new_ids.get(k, k): item for k, item in extra.items()}
    return AIMessage(
        content=stored["content"],
        additional_kwargs=stored.get("extras", {}),
        response_metadata=stored.get("metadata", {}),
        id=message_id,
        tool_calls=stored.get("tool_calls", []),
        name=stored.get("name"),
        usage_metadata={"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    )


def _metadata_of(generation: Generation) -> dict[str, Any]:
    own = generation.message.response_metadata if isinstance(generation, ChatGeneration) else {}
    return (generation.generation_info or {}) | own


def finish_of(generations: Iterable[Generation]) -> str | None:
    reasons = [reason for generation in generations for reason in _finishes(generation)]
    return min(reasons, key=is_complete, default=None)


def usage_of(messages: Iterable[BaseMessage]) -> Usage:
    counts = [m.usage_metadata for m in messages if isinstance(m, AIMessage) and m.usage_metadata]
    details = [count.get("input_token_details", {}) for count in counts]
    return Usage(
        sum(count["input_tokens"] for count in counts),
        sum(count["output_tokens"] for count in counts),
        sum(detail.get("cache_read") or 0 for detail in details),
        sum(detail.get("cache_creation") or 0 for detail in details),
    )


def _finishes(generation: Generation) -> list[str]:
    metadata = _metadata_of(generation)
    values = [metadata[name] for name in _FINISH_FIELDS if name in metadata]
    reasons = [_once(value) for value in values if value and isinstance(value, str)]
    if not values and "model_provider" in metadata:
        reasons.append("incomplete")  # a provider's stream stopped short of its last chunk
    if isinstance(generation, ChatGeneration):
        message = generation.message
        blocks = [] if isinstance(message.content, str) else message.content
        refuses = any(isinstance(block, dict) and block.get("refusal") for block in blocks)
        if refuses or message.additional_kwargs.get("refusal"):
            reasons.append("refusal")
        if getattr(message, "invalid_tool_calls", None):
            reasons.append("malformed_function_call")
    return reasons


def _once(text: str) -> str:
    """Merging chunks joins the strings that a provider repeats, as in "lengthlength"."""
    return text[: (text + text).find(text, 1)]


def _calls_tools(message: BaseMessage) -> bool:
    return bool(
        getattr(message, "tool_calls", None) or message.additional_kwargs.get("function_call")
    )


def _parsed(text: str, schema: Any) -> Any:
    is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
    return schema.model_validate_json(text) if is_model else json.loads(text)


def _stored_blocks(content: list[Any], calls: list[Any]) -> list[Any]:
    arguments = {call["id"]: call["args"] for call in calls}
    blocks: list[dict[str, Any]] = [
        {"type": "text", "text": block} if isinstance(block, str) else without_stream_marks(block)
        for block in content
        if block
    ]
    # OpenAI accepts a reasoning or built-in tool item only with its id and those of its neighbours.
    needs_ids = any("id" in b and b.get("type") not in _SELF_CONTAINED_BLOCKS for b in blocks)
    for block in blocks:
        if "partial_json" in block and block.get("id") in arguments:
            del block["partial_json"]
            block["input"] = arguments[block["id"]]
        if not needs_ids and block.get("id") not in arguments:
            block.pop("id", None)
            if "extras" in block:
                block["extras"] = {k: v for k, v in block["extras"].items() if k != "item_id"}
    return blocks


def _impersonal(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _zeroed(value) if _USAGE.fullmatch(name) else value
        for name, value in metadata.items()
        if not _OF_THE_FIRST_CALL.fullmatch(name)
    }


def _zeroed(usage: Any) -> Any:
    if isinstance(usage, Mapping):
        return {name: _zeroed(value) for name, value in usage.items()}
    return 0 if isinstance(usage, int | float) else None
