"""A chain's output as JSON, and back. Only classes that the chain itself has shown are built."""

from collections.abc import Iterator, Mapping
from typing import Any
from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import AddableDict
from pydantic import BaseModel

from langchain_partcache._replay import replayed
from langchain_partcache._replies import labelled, rebuilt_message, stored_message
from partcache import Provenance
from partcache.adapters import Unstorable, split_for_replay


class OutputCodec:
    """Writes an output as pairs of a kind and its data.

    What a chain passes through from its input is not stored, so each caller gets back their own.
    """

    def __init__(self, input: Any, classes: dict[str, type[BaseModel]]) -> None:
        self._inputs = input if isinstance(input, Mapping) else {"": input}
        self._classes = classes
        self.met_a_class = False

    def encoded(self, output: Any) -> list[Any]:
        if isinstance(output, str | int | float | None):
            return ["value", output]
        if isinstance(output, AIMessage):
            return ["message", stored_message(output)]
        if isinstance(output, Document):
            return ["document", output.model_dump(include={"id", "page_content", "metadata"})]
        if isinstance(output, list):
            return ["list", [self.encoded(item) for item in output]]
        if isinstance(output, dict) and all(isinstance(name, str) for name in output):
            return ["dict", {name: self._encoded_item(item) for name, item in output.items()}]
        if isinstance(output, BaseModel):
            dumped = output.model_dump_json(by_alias=True, round_trip=True)
            if output.model_validate_json(dumped) == output:
                self.met_a_class = True
                self._classes[name := class_key(type(output))] = type(output)
                return ["typed", [name, dumped]]
        raise Unstorable(
            f"The chain returned a {type(output).__name__}. It may return JSON data, messages, "
            "documents, and pydantic objects that survive JSON."
        )

    def decoded(self, stored: list[Any]) -> Any:
        kind, data = stored
        match kind:
            case "input":
                return self._inputs[data]
            case "message":
                return rebuilt_message(data, f"lc_run--{uuid4()}")
            case "document":
                return Document(**data)
            case "list":
                return [self.decoded(item) for item in data]
            case "dict":
                return {name: self.decoded(item) for name, item in data.items()}
            case "typed":
                return self._classes[data[0]].model_validate_json(data[1])
        return data

    def _encoded_item(self, item: Any) -> list[Any]:
        passed = [name for name, given in self._inputs.items() if given is item]
        return ["input", passed[0]] if passed else self.encoded(item)


def class_key(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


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
    elif isinstance(output, dict):
        # Whole, since some chains stream parts to be added up and others ever fuller copies.
        yield AddableDict(output)
    else:
        yield output


def text_of(output: Any) -> str:
    """What the output says, without the documents that it cites."""
    if isinstance(output, AIMessage):
        return str(output.text)
    if isinstance(output, dict):
        return "\n".join(filter(None, map(text_of, output.values())))
    return output if isinstance(output, str) else ""
