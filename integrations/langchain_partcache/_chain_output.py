"""A chain's output as JSON, and back. Nothing stored names a class to construct."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import AddableDict
from pydantic import BaseModel

from langchain_partcache._call import Bypass
from langchain_partcache._replay import replayed
from langchain_partcache._replies import labelled, rebuilt_message, stored_message
from partcache import Provenance
from partcache.adapters import split_for_replay


def encoded(output: Any, question: str, output_type: Any) -> list[Any]:
    """Pairs of a kind and its data."""
    if isinstance(output, str | int | float | None):
        return ["value", output]
    if isinstance(output, AIMessage):
        return ["message", stored_message(output)]
    if isinstance(output, Document):
        return ["document", output.model_dump(include={"id", "page_content", "metadata"})]
    if isinstance(output, list):
        return ["list", [encoded(item, question, None) for item in output]]
    if isinstance(output, dict) and all(isinstance(name, str) for name in output):
        # A chain that passes its question through must show each caller their own wording.
        items = {
            name: ["question", None] if item is question else encoded(item, question, None)
            for name, item in output.items()
        }
        return ["dict", items]
    if isinstance(output, BaseModel) and type(output) is output_type:
        return ["typed", output.model_dump_json(by_alias=True, round_trip=True)]
    raise Bypass(
        "not_json",
        f"The chain returned a {type(output).__name__}. It may return JSON data, AI messages, "
        "documents, or the pydantic class that is its output type.",
    )


def decoded(stored: list[Any], question: str, output_type: Any, provenance: Provenance) -> Any:
    kind, data = stored
    match kind:
        case "value":
            return data
        case "question":
            return question
        case "message":
            return rebuilt_message(data, provenance)
        case "document":
            return Document(**data)
        case "list":
            return [decoded(item, question, None, provenance) for item in data]
        case "dict":
            return {name: decoded(item, question, None, provenance) for name, item in data.items()}
        case "typed":
            return output_type.model_validate_json(data)
    raise ValueError(f"Unknown kind of output: {kind!r}")


def with_provenance(output: Any, provenance: Provenance, key: str | None) -> Any:
    if isinstance(output, AIMessage):
        return labelled(output, provenance)
    if isinstance(output, dict) and key is not None and key not in output:
        return type(output)(output | {key: provenance.as_dict()})
    return output


def chunks_of(output: Any) -> Iterator[Any]:
    if isinstance(output, str) and output:
        yield from split_for_replay(output)
    elif isinstance(output, AIMessage):
        yield from (chunk.message for chunk in replayed(output))
    elif isinstance(output, Mapping) and output:
        for name, item in output.items():
            pieces = chunks_of(item) if isinstance(item, str | AIMessage) else [item]
            yield from (AddableDict({name: piece}) for piece in pieces)
    else:
        yield output


def text_of(output: Any) -> str:
    """What the output says, without the documents that it cites."""
    if isinstance(output, AIMessage):
        return str(output.text)
    if isinstance(output, dict):
        return "\n".join(filter(None, map(text_of, output.values())))
    return output if isinstance(output, str) else ""
