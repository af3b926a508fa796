"""LangChain's cache interface."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self, cast
from weakref import WeakKeyDictionary

from langchain_core.caches import BaseCache
from langchain_core.callbacks import (
    AsyncCallbackManagerForLLMRun,
    BaseCallbackHandler,
    CallbackManagerForLLMRun,
)
from langchain_core.outputs import ChatGeneration, Generation

from langchain_partcache._direct import DirectExchange
from langchain_partcache._internals import CallSite, LLMRun, call_site, expects_tokens
from langchain_partcache._model_exchange import ModelExchange
from langchain_partcache._observer import observer
from langchain_partcache._replay import replayed
from partcache import Result, SemanticCache
from partcache.adapters import Bypass, Exchange


class PartitionedSemanticCache(BaseCache):
    """A partitioned, verified semantic cache for `set_llm_cache` or a model's `cache=`.

    Args:
        cache: A core to use. Without one, it is built from `options`.
        question_variable: The prompt template variable that may be reworded. The rest of a prompt
            rendered with it must match exactly.
        options: Those of `partcache.SemanticCache`.
    """

    def __init__(
        self,
        cache: SemanticCache | None = None,
        *,
        question_variable: str | None = "question",
        **options: Any,
    ) -> None:
        if not isinstance(cache, SemanticCache | None):
            raise TypeError(
                f"Expected a partcache.SemanticCache, not {type(cache).__name__}. "
                "Options are given by name, as in tenant=..."
            )
        if cache is not None and options:
            raise TypeError(f"Give {min(options)}= to the SemanticCache, which is already built.")
        if not isinstance(question_variable, str | None):
            raise TypeError("question_variable must be the name of a template variable, or None.")
        self.cache = SemanticCache(**options) if cache is None else cache
        self.question_variable = question_variable
        self._under_way: WeakKeyDictionary[object, dict[int, ModelExchange]] = WeakKeyDictionary()
        observer()

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        exchange, site = self._begin(prompt, llm_string)
        found = exchange.lookup(coalesce=_may_wait(site)) if exchange else None
        if exchange and site and isinstance(run := site.run, CallbackManagerForLLMRun):
            if found is None:
                run.handlers = [*run.handlers, _Release(exchange.result)]
            for token in _tokens(site, found):
                run.on_llm_new_token(**token)
        return found

    async def alookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        exchange, site = self._begin(prompt, llm_string)
        found = await exchange.alookup(coalesce=_may_wait(site)) if exchange else None
        if exchange and site and isinstance(run := site.run, AsyncCallbackManagerForLLMRun):
            if found is None and (task := asyncio.current_task()):
                # Each call has its own task, while errors are reported only after a whole batch.
                task.add_done_callback(lambda _: exchange.result.release())
            for token in _tokens(site, found):
                await run.on_llm_new_token(**token)
        return found

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        with suppress(Bypass):
            if (site := call_site(prompt, llm_string)) is None:
                DirectExchange(self.cache, prompt, llm_string).write(return_val)
            elif exchange := self._answered(site, return_val):
                exchange.store(return_val)

    async def aupdate(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        with suppress(Bypass):
            if (site := call_site(prompt, llm_string)) is None:
                await DirectExchange(self.cache, prompt, llm_string).awrite(return_val)
            elif exchange := self._answered(site, return_val):
                await exchange.astore(return_val)

    def clear(self, **kwargs: Any) -> None:
        """Remove one tenant's entries, named or in scope, or with `all_tenants=True` everyone's."""
        self.cache.clear(**kwargs)

    def __deepcopy__(self, memo: object) -> Self:
        """Copies of a model share its cache."""
        return self

    def _begin(
        self, prompt: str, llm_string: str
    ) -> tuple[Exchange[Sequence[Generation]] | None, CallSite | None]:
        try:
            site = call_site(prompt, llm_string)
        except Bypass as bypass:
            self.cache.bypass(bypass.reason, bypass.advice)
            return None, None
        if site is None:
            return DirectExchange(self.cache, prompt, llm_string), None
        exchange = ModelExchange(self.cache, site.call, site.run, self.question_variable)
        self._under_way.setdefault(site.run, {})[site.position] = exchange
        return exchange, site

    def _answered(self, site: CallSite, answer: Sequence[Generation]) -> ModelExchange | None:
        if exchange := self._under_way.get(site.run, {}).pop(site.position, None):
            exchange.labelled(answer)
        return exchange


def as_langchain_cache(cache: PartitionedSemanticCache | SemanticCache) -> PartitionedSemanticCache:
    if isinstance(cache, SemanticCache):
        return PartitionedSemanticCache(cache)
    if isinstance(cache, PartitionedSemanticCache):
        return cache
    raise TypeError(
        f"Expected a PartitionedSemanticCache or a SemanticCache, not {type(cache).__name__}."
    )


class _Release(BaseCallbackHandler):
    """LangChain does not tell a cache that the call failed, but it tells the run's handlers."""

    def __init__(self, result: Result) -> None:
        self._result = result

    def on_llm_error(self, *args: Any, **kwargs: Any) -> None:
        self._result.release()


def _may_wait(site: CallSite | None) -> bool:
    """A string LLM looks up its whole batch first, so two batches could wait for each other."""
    return site is not None and isinstance(site.run, LLMRun)


def _tokens(site: CallSite, found: Sequence[Generation] | None) -> Iterator[dict[str, Any]]:
    if found and expects_tokens(site.call, cast(LLMRun, site.run)):
        for chunk in replayed(cast(ChatGeneration, found[0]).message):
            yield {"token": chunk.message.content, "chunk": chunk}
