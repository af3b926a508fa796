"""A cached message as a stream."""

import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

from partcache.adapters import split_for_replay


def replayed(message: BaseMessage) -> Iterator[ChatGenerationChunk]:
    """Chunks that add up to the message. The first holds the provenance, the last all the rest."""
    metadata = dict(message.response_metadata)
    # LangChain needs these two on a chunk to read its content blocks, and merges their repeats.
    on_each = {n: metadata[n] for n in ("model_provider", "output_version") if n in metadata}
    opening = {"cache": metadata.pop("cache")} if "cache" in metadata else {}
    for piece in _pieces(message.content):
        chunk = AIMessageChunk(content=piece, id=message.id, response_metadata=on_each | opening)
        yield ChatGenerationChunk(message=chunk)
        opening = {}
    calls = [
        tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=i)
        for i, call in enumerate(getattr(message, "tool_calls", []), len(message.content))
    ]
    yield ChatGenerationChunk(
        message=AIMessageChunk(
            content="" if isinstance(message.content, str) else [],
            id=message.id,
            additional_kwargs=message.additional_kwargs,
            response_metadata=metadata | opening,
            tool_call_chunks=calls,
            usage_metadata=getattr(message, "usage_metadata", None),
            chunk_position="last",
        )
    )


def _pieces(content: str | list[Any]) -> Iterator[str | list[Any]]:
    if isinstance(content, str):
        yield from split_for_replay(content)
        return
    for index, block in enumerate(content):
        if block.get("type") == "text" and block.get("text"):
            first, *rest = split_for_replay(block["text"])
            yield [block | {"text": first, "index": index}]
            yield from ([{"type": "text", "text": piece, "index": index}] for piece in rest)
        else:
            yield [block | {"index": index}]
