"""A chat model that also caches its streams."""

from collections.abc import AsyncIterator, Iterator, Sequence
from copy import copy
from typing import Any, Self, cast

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult, Generation
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableParallel,
    RunnableSequence,
)
from pydantic import Field

from langchain_partcache._cache import PartitionedSemanticCache, as_langchain_cache
from langchain_partcache._call import ModelCall
from langchain_partcache._internals import Delegate, LLMRun, run_of
from langchain_partcache._model_exchange import ModelExchange
from langchain_partcache._replay import replayed
from langchain_partcache._scoped import ScopedBinding, ScopedStreams
from partcache import Scope, SemanticCache, current_scope
from partcache.adapters import apaced, paced, warn_once

_TAKEN_OVER = ("callbacks", "tags", "metadata", "verbose", "output_version", "profile")


class CachedChatModel(ScopedStreams, Delegate):
    """`llm` behind a cache, for plain and streamed calls alike.

    Args:
        llm: The chat model. Bind tools and arguments to the wrapper.
        cache: Where its answers are kept.
        replay_pause: Seconds between the chunks of a streamed hit.
    """

    semantic_cache: PartitionedSemanticCache = Field(exclude=True, repr=False)
    replay_pause: float = Field(0, ge=0, allow_inf_nan=False)
    _stream_scope: Scope | None = None

    def __init__(
        self, llm: BaseChatModel, cache: PartitionedSemanticCache | SemanticCache, **fields: Any
    ) -> None:
        if not isinstance(llm, BaseChatModel):
            raise TypeError(
                f"CachedChatModel wraps a chat model, not a {type(llm).__name__}. Wrap the model "
                "first, then bind tools or build the chain on the wrapper."
            )
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise TypeError(f"CachedChatModel has no option {min(unknown)!r}. Set it on the model.")
        cache = fields.pop("semantic_cache", cache)  # when LangChain rebuilds it from its fields
        llm = llm.llm if isinstance(llm, CachedChatModel) else llm
        fields = {name: copy(getattr(llm, name)) for name in _TAKEN_OVER} | fields
        # With cache=False, a global cache does not look the call up a second time.
        fields |= {"llm": llm, "semantic_cache": as_langchain_cache(cache), "cache": False}
        super().__init__(**fields)

    @property
    def model_name(self) -> str | None:
        """Agents choose a way to get structured output by it."""
        return self._get_ls_params().get("ls_model_name")

    def bind(self, **kwargs: Any) -> Any:
        return ScopedBinding(bound=self, kwargs=kwargs, config={})

    def with_config(self, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self.bind().with_config(config, **kwargs)

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[Any, Any]:
        choice = {} if tool_choice is None else {"tool_choice": tool_choice}
        return self._in_place_of_llm(self.llm.bind_tools(tools, **choice, **kwargs))

    def with_structured_output(self, schema: Any = None, **kwargs: Any) -> Runnable[Any, Any]:
        chain = self._in_place_of_llm(self.llm.with_structured_output(schema, **kwargs))
        return ScopedBinding(bound=chain)

    def stream_events(self, *args: Any, **kwargs: Any) -> Any:
        return super(CachedChatModel, self._pinned()).stream_events(*args, **kwargs)

    def astream_events(self, *args: Any, **kwargs: Any) -> Any:
        return super(CachedChatModel, self._pinned()).astream_events(*args, **kwargs)

    def get_token_ids(self, text: str) -> list[int]:
        return self.llm.get_token_ids(text)

    def get_num_tokens(self, text: str) -> int:
        return self.llm.get_num_tokens(text)

    def get_num_tokens_from_messages(self, *args: Any, **kwargs: Any) -> int:
        return self.llm.get_num_tokens_from_messages(*args, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        with self._exchange(messages, run_manager, stop=stop, **kwargs) as exchange:
            if found := exchange.lookup():
                return ChatResult(generations=cast(list[ChatGeneration], found))
            result = self._ask(messages, run_manager, stop=stop, **kwargs)
            exchange.store(_with_output(result))
            exchange.labelled(result.generations)
            return result

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        with self._exchange(messages, run_manager, stop=stop, **kwargs) as exchange:
            if found := await exchange.alookup():
                return ChatResult(generations=cast(list[ChatGeneration], found))
            result = await self._aask(messages, run_manager, stop=stop, **kwargs)
            await exchange.astore(_with_output(result))
            exchange.labelled(result.generations)
            return result

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        with self._exchange(messages, run_manager or run_of(self), stop=stop, **kwargs) as exchange:
            with (self._stream_scope or current_scope()).restored():
                found = exchange.lookup()
            if found:
                yield from paced(_replayed(found), self.replay_pause)
                return
            recording = _Recording(exchange)
            for chunk in self._ask_for_stream(messages, stop=stop, **kwargs):
                yield recording.relay(chunk)
            exchange.store(recording.generations())

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        with self._exchange(messages, run_manager or run_of(self), stop=stop, **kwargs) as exchange:
            with (self._stream_scope or current_scope()).restored():
                found = await exchange.alookup()
            if found:
                async for chunk in apaced(_replayed(found), self.replay_pause):
                    yield chunk
                return
            recording = _Recording(exchange)
            async for chunk in await self._aask_for_stream(messages, stop=stop, **kwargs):
                yield recording.relay(chunk)
            await exchange.astore(recording.generations())

    def _exchange(
        self, messages: list[BaseMessage], run: LLMRun | None, /, **arguments: Any
    ) -> ModelExchange:
        cache, call = self.semantic_cache, ModelCall(self.llm, messages, arguments, messages)
        return ModelExchange(cache.cache, call, run, cache.question_variable)

    def _pinned(self) -> Self:
        """Version 3 event streams are objects that call the model whenever they are first read."""
        pinned = self.model_copy()
        pinned._stream_scope = current_scope()
        return pinned

    def _in_place_of_llm(self, built: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """What `llm` built around itself, in its provider's own way, around the wrapper instead."""
        if isinstance(built, BaseChatModel):
            return self if built is self.llm else self.model_copy(update={"llm": built})
        if isinstance(built, RunnableBinding):
            fields: dict[str, Any] = dict(built, bound=self._in_place_of_llm(built.bound))
            return ScopedBinding(**fields)
        if isinstance(built, RunnableSequence):
            return RunnableSequence(self._in_place_of_llm(built.first), *built.steps[1:])
        if isinstance(built, RunnableParallel):
            return RunnableParallel({k: self._in_place_of_llm(v) for k, v in built.steps__.items()})
        warn_once(
            f"{type(self.llm).__name__} built a {type(built).__name__}, whose calls "
            "CachedChatModel cannot cache."
        )
        return built


class _Recording:
    """The chunks of a streamed miss, of which the first is given the provenance."""

    def __init__(self, exchange: ModelExchange) -> None:
        self._exchange = exchange
        self._chunks: list[ChatGenerationChunk] = []

    def relay(self, chunk: ChatGenerationChunk) -> ChatGenerationChunk:
        # LangChain rewrites the chunk that it is handed.
        self._chunks.append(chunk.model_copy(update={"message": chunk.message.model_copy()}))
        if len(self._chunks) == 1:
            self._exchange.labelled([chunk])
        return chunk

    def generations(self) -> list[Generation]:
        if not self._chunks:
            return []
        whole = self._chunks[0] + self._chunks[1:]
        message = message_chunk_to_message(whole.message)
        return [ChatGeneration(message=message, generation_info=whole.generation_info)]


def _replayed(found: Sequence[Generation]) -> Iterator[ChatGenerationChunk]:
    return replayed(cast(ChatGeneration, found[0]).message)


def _with_output(result: ChatResult) -> list[ChatGeneration]:
    """Some providers report the model and the finish reason only for the call as a whole."""
    if len(result.generations) == 1 and result.llm_output:
        only = result.generations[0]
        metadata = result.llm_output | only.message.response_metadata
        message = only.message.model_copy(update={"response_metadata": metadata})
        return [only.model_copy(update={"message": message})]
    return result.generations
