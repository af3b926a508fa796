"""Chat and completion responses as plain JSON, and back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from llama_index.core.base.llms.types import TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage, ChatResponse, CompletionResponse, MessageRole
from pydantic import BaseModel, ConfigDict

from llama_index_partcache._internals import TEXT_TOOL_CALL
from llama_index_partcache._outcome import BOOKKEEPING, TOKEN_COUNTS, Outcome
from partcache import Reply
from partcache.adapters import (
    Unstorable,
    fits_schema,
    new_call_id,
    split_for_replay,
    swap_ids,
    tool_schemas,
)

_REBUILT_FIELDS = frozenset({"message", "text", "raw", "delta", "additional_kwargs"})
_CALL_FIELDS = ("tool_calls", "function_call")


class CachedChatResponse(ChatResponse):
    """Keeps the fields that an integration's own response class adds, such as `citations`."""

    model_config = ConfigDict(extra="allow")


class CachedCompletionResponse(CompletionResponse):
    model_config = ConfigDict(extra="allow")


class _ToolCall(dict[str, Any]):
    """Stands in for the provider's object, whose fields are read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return _ToolCall(self[name]) if isinstance(self[name], dict) else self[name]


def text_of(message: ChatMessage) -> str:
    return "".join(block.text for block in message.blocks if isinstance(block, TextBlock))


def record(
    response: ChatResponse | CompletionResponse,
    streamed: str,
    outcome: Outcome,
    tools: Sequence[Any],
) -> Reply:
    """`streamed` is the joined deltas. It is what the reader saw, if the last chunk differs."""
    data = response.model_dump(mode="json", exclude=set(_REBUILT_FIELDS), exclude_none=True)
    data["additional_kwargs"] = _shareable(response.additional_kwargs) | {
        name: 0 for name in TOKEN_COUNTS if name in response.additional_kwargs
    }
    calls_tools = any(map(response.additional_kwargs.get, _CALL_FIELDS))
    finish_reason = outcome.finish_reason
    if isinstance(response, CompletionResponse):
        text = streamed or response.text
    else:
        text = streamed or text_of(response.message)
        data["message"] = _record_message(response.message, text)
        calls = [block for block in response.message.blocks if isinstance(block, ToolCallBlock)]
        calls_tools |= bool(calls) or any(map(response.message.additional_kwargs.get, _CALL_FIELDS))
        if not all(_is_well_formed(call, tools) for call in calls):
            finish_reason = "malformed_function_call"
    return Reply(
        text,
        data=data,
        structured=calls_tools or TEXT_TOOL_CALL.search(text) is not None,
        finish_reason=finish_reason,
        model_version=outcome.model_version,
        usage=outcome.usage,
    )


def revive_completion(reply: Reply) -> CompletionResponse:
    fields = _with_new_call_ids(reply.data or {}) if reply.structured else reply.data or {}
    return CachedCompletionResponse(**fields, text=reply.text, raw=_raw(reply))


def revive_chat(reply: Reply) -> ChatResponse:
    fields = _with_new_call_ids(reply.data or {}) if reply.structured else reply.data or {}
    stored = fields.pop("message", {})
    extras = stored.get("additional_kwargs", {})
    if extras.get("tool_calls"):
        extras["tool_calls"] = [_ToolCall(call) for call in extras["tool_calls"]]
    message = ChatMessage(
        role=stored.get("role", MessageRole.ASSISTANT),
        blocks=stored.get("blocks") or [TextBlock(text=reply.text)],
        additional_kwargs=extras,
    )
    return CachedChatResponse(**fields, message=message, raw=_raw(reply))


def replay_completion(answer: CompletionResponse) -> Iterator[CompletionResponse]:
    *pieces, last = split_for_replay(answer.text) or [""]
    for piece, text in zip(pieces, accumulate(pieces), strict=True):
        yield CompletionResponse(text=text, delta=piece, raw=answer.raw)
    yield answer.model_copy(update={"delta": last})


def replay_chat(answer: ChatResponse) -> Iterator[ChatResponse]:
    """Each chunk holds the message so far, as LlamaIndex expects. Tool calls come in the last."""
    thoughts = [block for block in answer.message.blocks if isinstance(block, ThinkingBlock)]

    def chunk(text: str, delta: str, **extras: str) -> ChatResponse:
        message = ChatMessage(role=answer.message.role, blocks=[*thoughts, TextBlock(text=text)])
        return ChatResponse(message=message, delta=delta, raw=answer.raw, additional_kwargs=extras)

    if thinking := "".join(thought.content or "" for thought in thoughts):
        yield chunk("", "", thinking_delta=thinking)
    *pieces, last = split_for_replay(text_of(answer.message)) or [""]
    yield from map(chunk, accumulate(pieces), pieces)
    yield answer.model_copy(update={"delta": last})


def _record_message(message: ChatMessage, text: str) -> dict[str, Any]:
    if "reference_audio_id" in message.additional_kwargs:
        raise Unstorable("The provider holds this reply's audio for its first caller.")
    blocks = message.blocks
    if text != text_of(message):
        blocks = [*(b for b in blocks if not isinstance(b, TextBlock)), TextBlock(text=text)]
    extras = _shareable(message.additional_kwargs)
    if extras.get("tool_calls") and any(isinstance(block, ToolCallBlock) for block in blocks):
        extras["tool_calls"] = [
            call.model_dump(mode="json") if isinstance(call, BaseModel) else call
            for call in extras["tool_calls"]
        ]
    stored = {"role": message.role.value, "additional_kwargs": extras}
    if len(blocks) == 1 and isinstance(blocks[0], TextBlock):
        return stored
    dumps = [block.model_dump(mode="json") for block in blocks]
    for dump in dumps:
        if "additional_information" in dump:
            dump["additional_information"] = _shareable(dump["additional_information"])
    return stored | {"blocks": dumps}


def _shareable(extras: Mapping[str, Any]) -> dict[str, Any]:
    """Without usage, and without ids, which would lead to the first caller's conversation."""
    return {
        name: value
        for name, value in extras.items()
        if name not in BOOKKEEPING and name != "id" and not name.endswith("_id")
    }


def _is_well_formed(call: ToolCallBlock, tools: Sequence[Any]) -> bool:
    try:
        given = call.tool_kwargs
        arguments = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        return False
    return fits_schema(arguments, tool_schemas(tools).get(call.tool_name, {}))


def _with_new_call_ids(data: dict[str, Any]) -> Any:
    message = data.get("message", {})
    ids = [block.get("tool_call_id") for block in message.get("blocks", ())]
    for holder in (data, message):
        ids += [c.get("id") for c in holder.get("additional_kwargs", {}).get("tool_calls") or ()]
    return swap_ids(data, {old: new_call_id(old) for old in ids if old})


def _raw(reply: Reply) -> dict[str, Any]:
    return {"model": reply.model_version, "finish_reason": reply.finish_reason}
