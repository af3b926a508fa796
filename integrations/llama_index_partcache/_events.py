"""What the adapter learns from LlamaIndex's instrumentation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, replace
from functools import cache
from typing import Any

from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.instrumentation import get_dispatcher  # type: ignore[attr-defined]
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events import BaseEvent
from llama_index.core.instrumentation.events.llm import (
    LLMChatEndEvent,
    LLMChatInProgressEvent,
    LLMCompletionEndEvent,
    LLMCompletionInProgressEvent,
)
from llama_index.core.instrumentation.events.synthesis import SynthesizeEndEvent

from llama_index_partcache._outcome import Outcome
from partcache import Reply, Usage, current_scope
from partcache.adapters import ascoped, is_complete, scoped

_ENDS = (LLMChatEndEvent, LLMCompletionEndEvent)
_REPLIES = (*_ENDS, LLMChatInProgressEvent, LLMCompletionInProgressEvent)

_witnesses: ContextVar[tuple["Witness", ...]] = ContextVar("partcache_witnesses", default=())


class Witness:
    """Sees the model calls behind a parsed object or an engine's answer, which show no trace."""

    def __init__(self) -> None:
        self._outcomes: dict[str | None, Outcome] = {}
        self._ends: dict[str | None, object] = {}

    @contextmanager
    def restored(self) -> Iterator[None]:
        token = _witnesses.set((*_witnesses.get(), self))
        try:
            yield
        finally:
            _witnesses.reset(token)

    def see(self, call: str | None, response: Any, *, last: bool) -> None:
        self._outcomes.setdefault(call, Outcome()).see(response)
        if last:
            self._ends[call] = response.raw

    def signed(self, reply: Reply) -> Reply:
        """The reply with the calls' usage, and marked as incomplete if any of them was."""
        outcomes = self._outcomes
        faults = (o.finish_reason for o in outcomes.values() if not is_complete(o.finish_reason))
        # A `complete` that calls `chat` reports one raw reply twice.
        usages = {id(raw): outcomes[call].usage for call, raw in self._ends.items()}
        totals = map(sum, zip(*(astuple(usage) for usage in usages.values() if usage), strict=True))
        return replace(reply, finish_reason=next(faults, None), usage=Usage(*totals))


class _Listener(BaseEventHandler):
    def handle(self, event: BaseEvent, **kwargs: Any) -> None:
        for witness in _witnesses.get():
            if isinstance(event, _REPLIES) and event.response is not None:
                witness.see(event.span_id, event.response, last=isinstance(event, _ENDS))
        if type(event) is SynthesizeEndEvent:
            pin_scope(event.response)


def pin_scope(response: object) -> None:
    """An engine's stream calls the model when it is first read, perhaps under another tenant."""
    if isinstance(response, StreamingResponse):
        response.response_gen = scoped(response.response_gen, current_scope())
    elif isinstance(response, AsyncStreamingResponse):
        response.response_gen = ascoped(response.response_gen, current_scope())


@cache
def listen() -> None:
    get_dispatcher().add_event_handler(_Listener())
