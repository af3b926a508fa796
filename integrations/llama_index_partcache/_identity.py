"""What makes one model's answers differ from another's, read afresh for every call."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from llama_index.core.base.llms.generic_utils import messages_to_prompt
from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.llms.llm import default_completion_to_prompt
from pydantic import BaseModel

from llama_index_partcache._internals import connections, private_settings, sent_parameters
from partcache.adapters import class_path, is_setting

_NOT_SETTINGS = frozenset(
    {"callback_manager", "rate_limiter", "embeddings_cache", "embed_batch_size", "num_workers"}
    | {"timeout", "request_timeout", "max_retries", "reuse_client", "keep_alive", "cache_idx"}
    | {"http_client", "async_http_client"}
    # These act on the prompt, or on the reply after it has left the cache.
    | {"output_parser", "query_wrapper_prompt", "messages_to_prompt", "completion_to_prompt"}
)
_HEADER_FIELDS = ("default_headers", "headers")
_ENDPOINT_FIELDS = ("api_base", "base_url", "azure_endpoint", "azure_deployment", "engine")
_TEMPERATURE_NAMES = ("temperature", "llm.temperature", "llm._temperature")
_SAMPLE = [
    ChatMessage(role=role, content=f"<{role}>") for role in ("system", "user", "assistant", "user")
]


class Identity(NamedTuple):
    model: str
    endpoint: str | None
    temperature: float | None
    params: dict[str, Any]


def identify(llm: LLM, call: Mapping[str, Any], ignore: Collection[str] = ()) -> Identity:
    name = llm.metadata.model_name  # first, because Ollama completes its fields here
    endpoint, params = settings_of(llm, ignore)
    params |= _formatting(llm)
    if (sent := sent_parameters(llm, call)) is None:
        # Which of these an unknown integration obeys is not known.
        stated = _temperatures({**params, **call})
        sent = {"model": call.get("model"), "temperature": max(stated, default=None)}
    model = sent.get("model") or (type(llm).__qualname__ if name == "unknown" else name)
    return Identity(model, endpoint, sent.get("temperature"), params)


def settings_of(
    model: BaseModel, ignore: Collection[str] = ()
) -> tuple[str | None, dict[str, Any]]:
    """A model's endpoint, and its class and fields less credentials and transport."""
    fields = vars(model) | (model.__pydantic_extra__ or {}) | private_settings(model)
    places = {fields[name] for name in _ENDPOINT_FIELDS if isinstance(fields.get(name), str)}
    headers: dict[str, str] = {}
    for name in _HEADER_FIELDS:
        if isinstance(fields.get(name), dict):
            headers |= fields.pop(name)
    for url, custom_headers in connections(model):
        places.add(url)
        headers |= custom_headers
    headers.pop("User-Agent", None)
    model_class: type = type(model)
    params = {
        f"llm.{name}": _setting(value)
        for name, value in fields.items()
        if value is not None
        and name not in _NOT_SETTINGS
        and name not in ignore
        and is_setting(model_class, name)
    }
    params |= {"llm": class_path(model_class), "default_headers": headers}
    return " ".join(sorted({place.rstrip("/") for place in places})) or None, params


def _setting(value: Any) -> Any:
    """A model inside a model, as in a router or a bridge to another framework, counts in full."""
    if not isinstance(value, BaseModel):
        return value
    endpoint, params = settings_of(value)
    return params | {"endpoint": endpoint}


def _temperatures(settings: Mapping[Any, Any]) -> Iterator[float]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _temperatures(value)
        elif name in _TEMPERATURE_NAMES and isinstance(value, int | float):
            yield value


def _formatting(llm: LLM) -> dict[str, Any]:
    """A function cannot be compared, so a prompt formatter is known by what it makes of samples."""
    formats: dict[str, Any] = {}
    if (of_messages := llm.messages_to_prompt) and of_messages is not messages_to_prompt:
        formats["llm.messages_to_prompt"] = [of_messages(_SAMPLE), of_messages(_SAMPLE[-1:])]
    if (of_prompt := llm.completion_to_prompt) and of_prompt is not default_completion_to_prompt:
        formats["llm.completion_to_prompt"] = of_prompt("<prompt>")
    return formats
