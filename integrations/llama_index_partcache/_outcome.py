"""How a model call ended, read from the provider's own reply."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.llms import ChatResponse, CompletionResponse

from partcache import Usage

TOKEN_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")
BOOKKEEPING = frozenset(
    {"usage", *TOKEN_COUNTS, "stop_reason", "thinking_delta", "session_id", "cache"}
)
"""Keys of `additional_kwargs` that describe one call and are no part of a message."""

_FINISH_FIELDS = ("finish_reason", "stop_reason", "done_reason", "stopReason")
_UNFINISHED = "incomplete"


class Outcome:
    """Shown a reply, or each chunk of a stream, since no single chunk need say everything."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.model_version: str | None = None
        self.usage: Usage | None = None

    def see(self, response: ChatResponse | CompletionResponse) -> None:
        raw = _fields(response.raw)
        if "sequence_number" in raw and "response" in raw:  # an event of OpenAI's Responses API
            raw = _fields(raw["response"])
        choices = raw.get("choices")
        choice = _fields(choices[0]) if isinstance(choices, list) and choices else {}
        for source in (raw, choice, _fields(raw.get("delta")), response.additional_kwargs):
            for name in _FINISH_FIELDS:
                if reason := source.get(name):
                    self.finish_reason = str(getattr(reason, "name", reason))
        if raw.get("object") == "response":
            status = raw.get("status")
            self.finish_reason = _UNFINISHED if status in ("queued", "in_progress") else status
        elif self.finish_reason is None and _promises_a_finish(raw, choice):
            self.finish_reason = _UNFINISHED
        if isinstance(version := raw.get("model"), str) and version:
            self.model_version = version
        if usage := _fields(raw.get("usage")):
            self.usage = _usage(usage)


def _promises_a_finish(raw: Mapping[str, Any], choice: Mapping[str, Any]) -> bool:
    """Such a stream was cut off if it ends without a reason, even though nothing was raised."""
    return bool(choice) or raw.get("done") is False or raw.get("type") == "content_block_delta"


def _usage(usage: Mapping[str, Any]) -> Usage:
    details = _fields(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    counts = (
        usage.get("prompt_tokens") or usage.get("input_tokens"),
        usage.get("completion_tokens") or usage.get("output_tokens"),
        details.get("cached_tokens") or usage.get("cache_read_input_tokens"),
        usage.get("cache_creation_input_tokens"),
    )
    return Usage(*(count if isinstance(count, int) else 0 for count in counts))


def _fields(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})
