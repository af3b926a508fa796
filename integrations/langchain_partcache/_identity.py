"""Which model answers, and with what settings: read afresh from the live object on every call."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel, BaseLanguageModel
from langchain_core.messages import BaseMessage
from pydantic import AnyUrl, BaseModel, SecretStr

from langchain_partcache._messages import neutral_message
from partcache.adapters import Bypass, class_path, instance_mark, is_inert, is_setting

_NAMES = ("model", "model_name", "model_id", "deployment_name")
_PLUMBING = (BaseChatModel.model_fields.keys() - {"output_version"}) | {
    *("http_socket_options", "stream_chunk_timeout", "include_response_headers", "keep_alive"),
    *("validate_model_on_init", "tiktoken_model_name", "openai_proxy", "anthropic_proxy"),
    *("timeout", "request_timeout", "default_request_timeout", "_openai_api_default"),
    "_client_cleanup",
}
_ADDRESS = re.compile(r"base_url|\w+_api_(base|url)")
_CLIENT_ADDRESSES = (
    ("base_url",),  # OpenAI, Anthropic and the SDKs built like them
    ("_client", "base_url"),  # their resources, and Ollama
    ("meta", "endpoint_url"),  # boto3
    ("_api_client", "_http_options", "base_url"),  # Google
)
_MAX_DEPTH = 12
_MAX_OBJECTS = 64


class Identity(NamedTuple):
    name: str | None
    """None for a class that names no model."""
    endpoint: str | None
    settings: dict[str, Any]


class _Role(Enum):
    SETTING = 1
    IGNORED = 2
    ADDRESS = 3
    CLIENT = 4
    CACHED_CLIENT = 5
    TRANSPORT = 6


def identify(model: BaseLanguageModel[Any]) -> Identity:
    """Raises Bypass for a model that holds more than can be compared."""
    return _Reader().identity(model, 0)


class _Reader:
    def __init__(self) -> None:
        self._objects = 0

    def identity(self, model: BaseLanguageModel[Any], depth: int) -> Identity:
        kind = type(model)
        roles = _roles(kind)
        settings: dict[str, Any] = {"class": class_path(kind)}
        addresses = set()
        for attributes in (vars(model), model.__pydantic_extra__, model.__pydantic_private__):
            for name, value in (attributes or {}).items():
                if value is None:
                    continue
                role = roles.get(name) or roles.setdefault(name, _role(kind, name))
                if role is _Role.IGNORED:
                    continue
                if role is _Role.SETTING:
                    if type(value) is not dict or value:
                        settings[name] = self._described(value, depth)
                elif role is _Role.TRANSPORT and hasattr(value, "headers"):
                    settings[name] = {"headers": dict(value.headers)}
                elif address := (str(value) if role is _Role.ADDRESS else _address_of(value)):
                    addresses.add(address.rstrip("/"))
                elif role is not _Role.CACHED_CLIENT:
                    settings[name] = self._described(value, depth)
        named = next((settings[n] for n in _NAMES if isinstance(settings.get(n), str)), None)
        return Identity(named, " ".join(sorted(addresses)) or None, settings)

    def _described(self, value: Any, depth: int) -> Any:
        if value is None or isinstance(value, str | int | float | bytes | Enum):
            return value
        if depth > _MAX_DEPTH or self._objects > _MAX_OBJECTS:
            raise Bypass(
                "unknown_model",
                f"The model holds a {type(value).__name__} with too much inside to compare. Name "
                "the model in a field, and list the field that holds it in a class variable "
                "`partcache_ignore`.",
            )
        depth += 1
        if isinstance(value, Mapping):
            return {key: self._described(item, depth) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._described(item, depth) for item in value]
        if isinstance(value, set | frozenset):
            return [self._described(item, depth) for item in sorted(value, key=repr)]
        return self._described_object(value, depth)

    def _described_object(self, value: Any, depth: int) -> Any:
        if isinstance(value, SecretStr):
            return value.get_secret_value()
        if isinstance(value, PurePath | AnyUrl):
            return str(value)
        if isinstance(value, BaseMessage):
            return self._described(neutral_message(value), depth)
        if isinstance(value, type):
            return value if issubclass(value, BaseModel) else instance_mark(value)
        if is_inert(value):
            return None
        self._objects += 1
        if isinstance(value, BaseLanguageModel):
            inner = self.identity(value, depth)
            return inner.settings | {"endpoint": inner.endpoint}
        if isinstance(value, BaseModel):
            state = dict(value) | (value.__pydantic_private__ or {})
            return [class_path(type(value)), self._described(state, depth)]
        # What an unknown object does cannot be read, so it equals only itself, while unchanged.
        kind: type = type(value)
        attributes = getattr(value, "__dict__", {}).items()
        state = {name: item for name, item in attributes if is_setting(kind, name)}
        return [instance_mark(value), self._described(state, depth)]


@lru_cache(maxsize=256)
def _roles(kind: type) -> dict[str, _Role]:
    """The role of each attribute name met so far. Values are never remembered."""
    return {}


def _role(kind: type, name: str) -> _Role:
    if name in _PLUMBING or not is_setting(kind, name):
        return _Role.IGNORED
    if isinstance(getattr(kind, name, None), cached_property):
        # It appears on first use. A copy of the model keeps its client, and so its address.
        return _Role.CACHED_CLIENT if name.endswith("client") else _Role.IGNORED
    if name.endswith("client"):
        return _Role.TRANSPORT if name.startswith("http_") else _Role.CLIENT
    return _Role.ADDRESS if _ADDRESS.fullmatch(name) else _Role.SETTING


def _address_of(client: object) -> str | None:
    for path in _CLIENT_ADDRESSES:
        found = client
        for step in path:
            found = getattr(found, step, None)
        if found is not None:
            return str(found)
    return None
