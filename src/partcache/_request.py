"""What goes to a model and what comes back, in no framework's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Request:
    """One call to a model."""

    messages: str | Sequence[Mapping[str, Any]]
    """A prompt, or OpenAI-style messages: `role`, `content`, `tool_calls`, `tool_call_id`."""
    _: KW_ONLY
    model: str | None = None
    endpoint: str | None = None
    temperature: float | None = None
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Every other setting of the call. An unknown one counts as shaping the output."""
    tools: Sequence[Any] = ()
    tool_choice: Any = None
    response_schema: Any = None
    """A JSON schema or a pydantic class."""
    context: Any = None
    """Anything else that the answer depends on, such as retrieved text or an index version."""
    question: str | None = None
    """The part of the last user message that may be reworded."""
    tenant: str | None = None
    user: str | None = None
    locale: str | None = None
    prompt_version: str | None = None
    reply_format: str = "text"
    """Names the shape of `Reply.data`, so that no reader is handed a shape it cannot read."""


@dataclass(frozen=True)
class Usage:
    """Token counts as the provider reported them. `cache_*` concern its own prompt cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    """A model's complete answer."""

    text: str = ""
    _: KW_ONLY
    data: Any = None
    """JSON from which the caller rebuilds its own kind of reply."""
    structured: bool = False
    """It holds tool calls or structured output, so only the very same request may reuse it."""
    finish_reason: str | None = None
    """As the provider spelled it. Truncated, filtered and failed replies are not stored."""
    model_version: str | None = None
    """The version that the provider says answered. A new one retires older answers."""
    usage: Usage | None = None


def as_reply(answer: Reply | str) -> Reply:
    if isinstance(answer, Reply):
        return answer
    if isinstance(answer, str):
        return Reply(answer)
    raise TypeError(f"An answer must be a str or a partcache.Reply, not {type(answer).__name__}.")
