"""Streams that belong to the scope that created them, though LangChain starts them lazily."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig, ensure_config

from partcache import current_scope
from partcache.adapters import ascoped, scoped


class ScopedStreams(Runnable[Any, Any]):
    """Put before the runnable whose streams it pins."""

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        return scoped(super().stream(input, ensure_config(config), **kwargs), current_scope())

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        return ascoped(super().astream(input, ensure_config(config), **kwargs), current_scope())

    def astream_events(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        events = super().astream_events(input, ensure_config(config), **kwargs)
        return ascoped(events, current_scope()) if isinstance(events, AsyncIterator) else events


class ScopedBinding(ScopedStreams, RunnableBinding[Any, Any]):
    """What is bound to it, or configured on it, is one of these again."""
