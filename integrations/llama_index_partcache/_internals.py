"""Everything that leans on what LlamaIndex and its integrations keep private.

tests/llama_index_adapter/test_internals.py fails when one of these assumptions stops holding.
"""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from types import FrameType
from typing import Any

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.structured_llm import StructuredLLM
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.response_synthesizers import BaseSynthesizer
from llama_index.core.tools import QueryEngineTool, RetrieverTool
from pydantic import BaseModel

from partcache.adapters import instance_mark, is_inert

EMPTY_RESPONSE = "Empty Response"
"""What a query engine answers when it retrieved nothing or swallowed the model's error."""
EMBEDDINGS_COLLECTION = "embeddings"
TEXT_TOOL_RESULTS = ("Observation:", "Result of executing the code given:")
"""How ReActAgent and CodeActAgent begin a user message that is really a tool's result."""
TEXT_TOOL_CALL = re.compile(r"Action Input:|<execute>")

_PREDICT_STEPS = (
    *("_get_prompt", "_get_messages", "_extend_prompt", "_extend_messages", "_parse_output"),
)
_CLIENTS = ("_client", "_aclient", "_async_client")
_SETTING_TYPES = (str, int, float, list, tuple, dict, BaseModel)
_SENT: dict[str, Callable[[Any, Mapping[str, Any]], Mapping[str, Any]]] = {
    "llama_index.llms.openai.": lambda llm, call: llm._get_model_kwargs(**call),
    "llama_index.llms.anthropic.": lambda llm, call: llm._get_all_kwargs(**call),
    "llama_index.llms.ollama.": lambda llm, call: llm._model_kwargs,
}
_ENGINE_PARTS = (
    *(BaseQueryEngine, BaseRetriever, BaseSynthesizer, BaseNodePostprocessor),
    *(QueryEngineTool, RetrieverTool),
)
_ENGINE_SETTINGS = frozenset(
    {"filters", "extra_filters", "doc_ids", "node_ids", "kwargs", "output_cls", "index_version"}
    | {"similarity_top_k", "similarity_cutoff", "top_n", "required_keywords", "exclude_keywords"}
)
_FRAMES_TO_EMBEDDER = 6


class ToolHooks(FunctionCallingLLM):
    """Sends the private hooks of tool calling to the wrapped model, `self.llm`."""

    def _prepare_chat_with_tools(self, *args: Any, **kwargs: Any) -> Any:
        return self.llm._prepare_chat_with_tools_compat(*args, **kwargs)  # type: ignore[attr-defined]

    _prepare_chat_with_tools_compat = _prepare_chat_with_tools

    def _validate_chat_with_tools_response(self, *args: Any, **kwargs: Any) -> Any:
        return self.llm._validate_chat_with_tools_response(*args, **kwargs)  # type: ignore[attr-defined]


class PromptHooks(BaseQueryEngine):
    """Makes `get_prompts` and `update_prompts` act on the wrapped engine."""

    engine: BaseQueryEngine

    def _get_prompts(self) -> Any:
        return self.engine._get_prompts()

    def _get_prompt_modules(self) -> Any:
        return self.engine._get_prompt_modules()

    def _update_prompts(self, prompts: Any) -> None:
        self.engine._update_prompts(prompts)


@lru_cache(maxsize=1024)
def has_own(model_class: type[LLM], method: str) -> bool:
    """Whether a class replaces a method that otherwise just builds a prompt and calls the model."""
    names = (method, *_PREDICT_STEPS) if hasattr(LLM, method) else (method,)
    base = FunctionCallingLLM if issubclass(model_class, FunctionCallingLLM) else LLM
    own_classes = [cls for cls in model_class.__mro__ if cls not in base.__mro__]
    return any(name in vars(cls) for cls in own_classes for name in names)


def sent_parameters(llm: LLM, call: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """What a known integration will send. Each ranks fields and call arguments differently."""
    sender = _sender(type(llm))
    return sender and sender(llm, call)


@lru_cache(maxsize=256)
def _sender(model_class: type) -> Callable[[Any, Mapping[str, Any]], Mapping[str, Any]] | None:
    modules = [cls.__module__ for cls in model_class.__mro__]
    return next((_SENT[p] for p in _SENT for module in modules if module.startswith(p)), None)


def private_settings(model: BaseModel) -> dict[str, Any]:
    """Private attributes that hold data, and names for the objects that may do the answering."""
    kind = type(model)
    # A published integration builds its private objects from its fields, or is handed weights.
    is_published = kind.__module__.startswith("llama_index.")
    settings = {}
    for name, value in (model.__pydantic_private__ or {}).items():
        if isinstance(value, _SETTING_TYPES):
            settings[name] = value
        elif isinstance(weights := getattr(value, "name_or_path", None), str):
            settings[name] = weights
        elif not (value is None or is_published or is_inert(value) or _is_inherited(kind, name)):
            settings[name] = (name in _CLIENTS and _url_of(value)) or instance_mark(value)
    return settings


@lru_cache(maxsize=1024)
def _is_inherited(model_class: type, private_name: str) -> bool:
    return any(
        base.__module__.startswith("llama_index.")
        and private_name in getattr(base, "__private_attributes__", ())
        for base in model_class.__mro__
    )


def connections(model: BaseModel) -> Iterator[tuple[str, Mapping[str, str]]]:
    """The URL and custom headers of each client that the model holds, its caller's included."""
    private = model.__pydantic_private__ or {}
    for name in _CLIENTS:
        if (client := private.get(name)) is not None and (url := _url_of(client)):
            yield url, getattr(client, "_custom_headers", {})


def _url_of(client: object) -> str:
    http = client if hasattr(client, "base_url") else getattr(client, "_client", None)
    return str(getattr(http, "base_url", None) or "")


def calling_embedder() -> tuple[BaseEmbedding, str] | None:
    """The model that is using its `embeddings_cache`, and whether for a "query" or a "text".

    LlamaIndex passes neither, although many models embed the two differently.
    """
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_FRAMES_TO_EMBEDDER):
        if frame is None:
            break
        if isinstance(model := frame.f_locals.get("self"), BaseEmbedding):
            return model, "query" if "query" in frame.f_code.co_name else "text"
        frame = frame.f_back
    return None


def engine_parts(engine: BaseQueryEngine) -> Iterator[tuple[str, Any]]:
    """The parts, models, prompts, filters and limits that can be seen inside an engine, by name."""
    seen: set[int] = set()

    def walk(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if name in _ENGINE_SETTINGS or isinstance(value, LLM | BasePromptTemplate):
            yield name, value
        elif isinstance(value, list | tuple | dict):
            items = value.values() if isinstance(value, dict) else value
            # A long list of nodes or texts is known by its first item.
            if isinstance(next(iter(items), None), _ENGINE_PARTS):
                for item in items:
                    yield from walk(name, item)
        elif isinstance(value, _ENGINE_PARTS) and id(value) not in seen:
            seen.add(id(value))
            yield name, type(value).__qualname__
            attributes = vars(value) | (getattr(value, "__pydantic_private__", None) or {})
            for attribute, held in attributes.items():
                if held is not None and not (attribute == "_node_ids" and _selects_all(value)):
                    yield from walk(attribute.lstrip("_"), held)

    return walk("engine", engine)


def _selects_all(retriever: Any) -> bool:
    # `as_retriever` lists every node, under ids that change whenever the index is built.
    return len(retriever._node_ids) == len(retriever._index.index_struct.nodes_dict)


def answer_shape(engine: BaseQueryEngine) -> tuple[bool | None, type[BaseModel] | None]:
    """Whether an engine streams, or None if that cannot be seen, and its output class."""
    synthesizer = getattr(engine, "_response_synthesizer", None)
    llm = getattr(synthesizer, "_llm", None)
    if isinstance(llm, StructuredLLM):
        return False, llm.output_cls
    return getattr(synthesizer, "_streaming", None), getattr(synthesizer, "_output_cls", None)
