"""The key of a request: a pure function that needs no model, network or store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from partcache._canonical import Flattener, digest
from partcache._conversation import Conversation, split
from partcache._identifiers import extract_identifiers
from partcache._request import Request

_CREDENTIALS = {"api_key", "authorization", "proxy_authorization", "x_api_key", "x_goog_api_key"}
_IGNORED_PARAMS = frozenset(
    _CREDENTIALS
    | {"timeout", "request_timeout", "default_request_timeout", "max_retries", "retries"}
    | {"stream", "streaming", "stream_options", "stream_usage", "disable_streaming"}
    | {"request_id", "run_id", "timestamp", "idempotency_key"}
    | {"x_request_id", "x_client_request_id", "x_correlation_id", "traceparent", "tracestate"}
    | {"cache_control", "prompt_cache_key", "prompt_cache_retention"}
)
_HEADER_PARAMS = ("headers", "default_headers", "extra_headers")


@dataclass(frozen=True)
class Key:
    """Where a request belongs. Two keys are equal when one exact entry serves both requests."""

    digest: str
    """SHA-256 of the partition and the question."""
    partition: str
    """SHA-256 of everything but the question. Its identifiers narrow a search further."""
    fields: Mapping[str, Any] = field(repr=False, compare=False)
    conversation: Conversation = field(repr=False, compare=False)

    @property
    def entry_id(self) -> str:
        return entry_id_of(self.digest)

    @property
    def question(self) -> str:
        return self.conversation.question

    @property
    def identifiers(self) -> tuple[str, ...]:
        return extract_identifiers(self.question)

    def differences(self, other: "Key") -> list[str]:
        """The names of the fields that differ, such as `["tenant", "params.top_p"]`."""
        mine, theirs = self._by_name(), other._by_name()
        return [
            name for name in mine | theirs if digest(mine.get(name)) != digest(theirs.get(name))
        ]

    def _by_name(self) -> dict[str, Any]:
        named = {**self.fields, "question": self.question, "identifiers": self.identifiers}
        return named | {f"params.{name}": value for name, value in named.pop("params").items()}


def key_for(request: Request) -> Key:
    """The key of `request` as it stands: neither the scope nor a cache's options are consulted.

    Raises ValueError for a request that is past the limits or holds a value of unknown meaning.
    """
    flattener = Flattener()
    plain = flattener.plain
    conversation = split(request.messages, request.question, flattener)
    params = _shaping(request.params)
    fields = {
        "tenant": request.tenant,
        "user": request.user,
        "locale": request.locale,
        "prompt_version": request.prompt_version,
        "model": request.model,
        "endpoint": request.endpoint,
        "temperature": plain(params.pop("temperature", request.temperature)),
        "params": plain(params),
        "system": conversation.system,
        "history": conversation.history,
        "around_question": conversation.around_question,
        "context": plain(request.context),
        "tools": [_without_cache_mark(plain(tool)) for tool in request.tools],
        "tool_choice": plain(request.tool_choice),
        "response_schema": plain(request.response_schema),
        "reply_format": request.reply_format,
    }
    partition = digest(fields)
    return Key(key_digest(partition, conversation.question), partition, fields, conversation)


def key_digest(partition: str, question: str) -> str:
    return digest([partition, question])


def entry_id_of(key: str) -> str:
    """Qdrant ids hold 128 bits, so the entry also carries the whole digest, which is compared."""
    return f"{key[:8]}-{key[8:12]}-{key[12:16]}-{key[16:20]}-{key[20:32]}"


def _shaping(params: Mapping[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in params.items():
        if name in _HEADER_PARAMS and isinstance(value, Mapping):
            value = _shaping({header.lower(): text for header, text in value.items()}) or None
        if value is not None and name.replace("-", "_") not in _IGNORED_PARAMS:
            kept[name] = value
    return kept


def _without_cache_mark(tool: Any) -> Any:
    if isinstance(tool, dict):
        tool.pop("cache_control", None)
    return tool
