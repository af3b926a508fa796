"""A whole chain behind the cache, so that a hit skips retrieval too."""

from collections.abc import AsyncIterator, Iterator
from functools import reduce
from operator import add
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForChainRun,
    BaseCallbackManager,
    CallbackManagerForChainRun,
)
from langchain_core.messages import AIMessageChunk, message_chunk_to_message
from langchain_core.runnables import AddableDict, Runnable, RunnableConfig, patch_config
from langchain_core.runnables.utils import ConfigurableFieldSpec
from pydantic import BaseModel

from langchain_partcache._cache import PartitionedSemanticCache, as_langchain_cache
from langchain_partcache._chain_exchange import ChainExchange
from langchain_partcache._chain_output import chunks_of, class_key
from langchain_partcache._internals import TracedRunnable
from langchain_partcache._scoped import ScopedStreams
from partcache import SemanticCache


class CachedChain(ScopedStreams, TracedRunnable):
    """`chain`, cached by its question.

    Args:
        chain: Takes a question, or a dict whose other values must then match exactly.
        cache: Where its outputs are kept.
        name: Stands for the chain's prompts and models, which the cache does not see.
        index_version: Stands for the documents. Change it when they change.
        shared: Whether a call without a user is cached. Say so only if retrieval gives every user
            of a tenant the same documents.
        question_variable: The key of the question in a dict. By default, that of the cache.
        provenance_key: Where a dict output is given its provenance. None leaves it as it is.
    """

    def __init__(
        self,
        chain: Runnable[Any, Any],
        cache: PartitionedSemanticCache | SemanticCache,
        *,
        name: str,
        index_version: str | int,
        shared: bool = False,
        question_variable: str | None = None,
        provenance_key: str | None = "cache",
    ) -> None:
        if not isinstance(chain, Runnable):
            raise TypeError(f"CachedChain wraps a Runnable, not a {type(chain).__name__}.")
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"name must be a string that is not empty, not {name!r}.")
        if not isinstance(index_version, str | int) or index_version == "":
            raise ValueError(f"index_version must be a string or a number, not {index_version!r}.")
        if not isinstance(shared, bool):
            raise TypeError(f"shared must be True or False, not {shared!r}.")
        self.chain = chain
        self.cache = as_langchain_cache(cache)
        self.name = name
        self.index_version = index_version
        self.shared = shared
        self.question_variable = question_variable or self.cache.question_variable
        self.provenance_key = provenance_key
        declared = chain.OutputType
        is_model = isinstance(declared, type) and issubclass(declared, BaseModel)
        self.output_classes = {class_key(declared): declared} if is_model else {}

    @property
    def InputType(self) -> Any:
        return self.chain.InputType

    @property
    def OutputType(self) -> Any:
        return self.chain.OutputType

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        return self.chain.config_specs

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.chain.get_input_schema(config)

    def _answer(
        self, input: Any, run_manager: CallbackManagerForChainRun, config: RunnableConfig
    ) -> Any:
        with ChainExchange(self, input, run_manager, config) as exchange:
            if (found := exchange.lookup()) is not None:
                return found
            output = self.chain.invoke(input, _watched(config, run_manager.get_child(), exchange))
            exchange.store(output)
            return exchange.labelled(output)

    async def _aanswer(
        self, input: Any, run_manager: AsyncCallbackManagerForChainRun, config: RunnableConfig
    ) -> Any:
        with ChainExchange(self, input, run_manager, config) as exchange:
            if (found := await exchange.alookup()) is not None:
                return found
            config = _watched(config, run_manager.get_child(), exchange)
            output = await self.chain.ainvoke(input, config)
            await exchange.astore(output)
            return exchange.labelled(output)

    def _chunks(
        self, input: Any, run_manager: CallbackManagerForChainRun, config: RunnableConfig
    ) -> Iterator[Any]:
        with ChainExchange(self, input, run_manager, config, streams=True) as exchange:
            if (found := exchange.lookup()) is not None:
                yield from chunks_of(found)
                return
            chunks: list[Any] = []
            config = _watched(config, run_manager.get_child(), exchange)
            for chunk in self.chain.stream(input, config):
                yield _relayed(chunk, chunks, exchange)
            if (whole := _whole(chunks, exchange)) is not None:
                exchange.store(whole)

    async def _achunks(
        self, input: Any, run_manager: AsyncCallbackManagerForChainRun, config: RunnableConfig
    ) -> AsyncIterator[Any]:
        with ChainExchange(self, input, run_manager, config, streams=True) as exchange:
            if (found := await exchange.alookup()) is not None:
                for chunk in chunks_of(found):
                    yield chunk
                return
            chunks: list[Any] = []
            config = _watched(config, run_manager.get_child(), exchange)
            async for chunk in self.chain.astream(input, config):
                yield _relayed(chunk, chunks, exchange)
            if (whole := _whole(chunks, exchange)) is not None:
                await exchange.astore(whole)


def _watched(
    config: RunnableConfig, callbacks: BaseCallbackManager, exchange: ChainExchange
) -> RunnableConfig:
    callbacks.add_handler(exchange.watcher, inherit=True)
    return patch_config(config, callbacks=callbacks)


def _relayed(chunk: Any, earlier: list[Any], exchange: ChainExchange) -> Any:
    """The first chunk is given the provenance, as is each that replaces those before it."""
    earlier.append(chunk)
    return exchange.labelled(chunk) if len(earlier) == 1 or type(chunk) is dict else chunk


def _whole(chunks: list[Any], exchange: ChainExchange) -> Any:
    """What `invoke` would have returned, or None where the chunks do not tell."""
    if not chunks:
        return None
    if all(isinstance(chunk, str) for chunk in chunks):
        return "".join(chunks)
    if all(isinstance(chunk, AIMessageChunk) for chunk in chunks):
        return message_chunk_to_message(chunks[0] + chunks[1:])
    if all(type(chunk) is AddableDict for chunk in chunks):
        return dict(reduce(add, chunks))
    is_last_whole = isinstance(chunks[-1], BaseModel | dict) and not exchange.watcher.ran_a_graph
    return chunks[-1] if is_last_whole else None
