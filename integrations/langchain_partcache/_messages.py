"""LangChain's messages in the core's terms."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

_ROLES = {
    "human": "user",
    "HumanMessageChunk": "user",
    "SystemMessageChunk": "system",
    "AIMessageChunk": "assistant",
    "ai": "assistant",
}
_CALL_BLOCKS = ("tool_use", "function_call", "tool_call", "tool_call_chunk")
_WRITTEN_BLOCKS = ("text", "reasoning", "thinking")
# Each repeats the text or the tool calls.
_REPEATS = ("parsed", "tool_calls", "__gemini_function_call_thought_signatures__")


def neutral_message(message: BaseMessage) -> dict[str, Any]:
    """A reply reads the same whether it was streamed, returned whole or served by the cache."""
    kind, extras = message.type, message.additional_kwargs
    neutral: dict[str, Any] = {"role": _ROLES.get(kind, kind), "content": message.content}
    if neutral["role"] == "assistant" and isinstance(message, AIMessage):
        calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
        if calls:
            neutral["tool_calls"] = [{n: c.get(n) for n in ("id", "name", "args")} for c in calls]
        if not isinstance(message.content, str):
            neutral["content"] = _reply_blocks(message.content, {call["id"] for call in calls})
        if extras:
            extras = {name: item for name, item in extras.items() if item and name not in _REPEATS}
    elif neutral["role"] != "user":
        if isinstance(message, ToolMessage):
            neutral |= {"role": "tool", "tool_call_id": message.tool_call_id}
            neutral["status"] = message.status
        elif role := vars(message).get("role"):
            neutral["role"] = role
    if extras:
        neutral["additional_kwargs"] = extras
    if message.name:
        neutral["name"] = message.name
    return neutral


def last_text(prompt: Sequence[BaseMessage] | str) -> str | None:
    """The text in which the core looks for the question: the very object, not a copy."""
    content = prompt if isinstance(prompt, str) else prompt[-1].content if prompt else []
    if isinstance(content, str):
        return content
    texts = (part if isinstance(part, str) else part.get("text") for part in reversed(content))
    return next((text for text in texts if isinstance(text, str)), None)


def _reply_blocks(content: list[Any], call_ids: set[str]) -> list[Any]:
    blocks = []
    for block in content:
        if isinstance(block, dict):
            kind = block.get("type")
            if kind in _CALL_BLOCKS and block.get("call_id", block.get("id")) in call_ids:
                continue
            block = without_stream_marks(block)
            if kind in _WRITTEN_BLOCKS:
                block = {name: item for name, item in block.items() if item and name != "id"}
        blocks.append(block)
    return blocks


def without_stream_marks(block: dict[str, Any]) -> dict[str, Any]:
    """A copy without the positions by which a stream's chunks were merged."""
    plain = {name: item for name, item in block.items() if name != "index"}
    if block.get("type") == "reasoning" and isinstance(block.get("summary"), list):
        plain["summary"] = [without_stream_marks(part) for part in block["summary"]]
    return plain
