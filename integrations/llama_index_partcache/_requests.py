"""A call to a LlamaIndex model as a neutral request."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from llama_index.core.base.llms.types import CachePoint, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.llms import LLM, ChatMessage
from pydantic import AnyUrl

from llama_index_partcache._identity import identify
from llama_index_partcache._internals import TEXT_TOOL_RESULTS
from llama_index_partcache._outcome import BOOKKEEPING
from partcache import Request
from partcache.adapters import Bypass, requested_schema

Message = dict[str, Any]

_SIGNATURES = ("signature", "encrypted_content")


def request_for(
    llm: LLM,
    messages: Sequence[Message],
    call: Mapping[str, Any],
    *,
    ignore: Collection[str],
    **fields: Any,
) -> Request:
    fields_of_llm = vars(llm)
    arguments = (fields_of_llm.get("additional_kwargs") or {}) | dict(call)
    if fields_of_llm.get("track_previous_responses") or arguments.get("conversation"):
        raise Bypass(
            "stateful_model",
            "The provider holds this conversation and would never see a cached turn. Send the "
            "history with each call instead.",
        )
    model, endpoint, temperature, params = identify(llm, call, ignore)
    params |= call
    # The request's own temperature is the effective one, which the call's may not be.
    params["call.temperature"] = params.pop("temperature", None)
    fields.setdefault("response_schema", _response_schema(llm, call))
    return Request(
        messages,
        model=model,
        endpoint=endpoint,
        temperature=temperature,
        tools=params.pop("tools", None) or (),
        tool_choice=params.pop("tool_choice", None),
        params=params,
        **fields,
    )


def neutral(message: ChatMessage) -> Message:
    """Equal for a model's reply and for its cached copy, streamed or not."""
    content: list[Any] = []
    calls: list[Any] = []
    for block in message.blocks:
        if type(block) is TextBlock:
            content.append(block.text)
        elif isinstance(block, ToolCallBlock):
            call_id = {"id": block.tool_call_id} if block.tool_call_id else {}
            calls.append({"name": block.tool_name, "arguments": block.tool_kwargs, **call_id})
        elif isinstance(block, ThinkingBlock):
            signatures = [block.additional_information.get(name) for name in _SIGNATURES]
            content.append({"thinking": block.content, "signatures": signatures})
        elif not isinstance(block, CachePoint):
            content.append(_by_content(block.model_dump()))
    role = message.role.value
    if role == "user" and content and str(content[0]).startswith(TEXT_TOOL_RESULTS):
        role = "tool"
    translated: Message = {"role": role, "content": content}
    for name, value in message.additional_kwargs.items():
        if name == "tool_calls":
            calls = calls or [c if isinstance(c, Mapping) else c.model_dump() for c in value or ()]
        elif name not in BOOKKEEPING:
            translated[name if name not in translated else f"additional.{name}"] = value
    if calls:
        translated["tool_calls"] = calls
    return translated


def _by_content(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _by_content(item, key) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_by_content(item) for item in value]
    if name == "path":
        return Path(value).read_bytes()
    return str(value) if isinstance(value, AnyUrl) else value


def _response_schema(llm: LLM, call: Mapping[str, Any]) -> Any:
    fields = vars(llm)
    for source in (call, fields.get("additional_kwargs") or {}):
        nested = source.get("text") or source.get("output_config")
        wanted = source.get("response_format") or source.get("format")
        wanted = wanted or (nested.get("format") if isinstance(nested, Mapping) else None)
        if (schema := requested_schema(wanted)) is not None:
            return schema
    return {} if fields.get("json_mode") else None
