"""A query engine whose hits skip retrieval as well as the model."""

import json
import math
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import AbstractContextManager, aclosing, closing
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.response.schema import (
    RESPONSE_TYPE,
    AsyncStreamingResponse,
    PydanticResponse,
    Response,
    StreamingResponse,
)
from llama_index.core.llms import LLM
from llama_index.core.llms.structured_llm import StructuredLLM
from llama_index.core.prompts import BasePromptTemplate, SelectorPromptTemplate
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle
from llama_index.core.storage.docstore.utils import doc_to_json, json_to_doc

from llama_index_partcache._calls import faithful_json
from llama_index_partcache._events import Witness, listen, pin_scope
from llama_index_partcache._exchange import checked
from llama_index_partcache._identity import Identity, identify
from llama_index_partcache._internals import EMPTY_RESPONSE, PromptHooks, answer_shape, engine_parts
from llama_index_partcache._llm import uncached
from llama_index_partcache._requests import neutral
from partcache import Reply, Request, SemanticCache, current_scope, scope
from partcache.adapters import (
    Bypass,
    Exchange,
    Unstorable,
    apaced,
    ascoped,
    paced,
    scoped,
    split_for_replay,
)


class CachedQueryEngine(PromptHooks):
    """Caches an engine's answers, with their source nodes, by the question.

    Args:
        engine: The engine that answers misses.
        cache: Where answers are kept.
        name: Tells engines apart. Entries are tagged `engine:<name>`.
        index_version: Change it whenever the indexed documents change.
        shared: The retriever shows every caller the same documents. Otherwise a call needs a user.
        replay_pause: Seconds between the chunks of a cached stream.
    """

    def __init__(
        self,
        engine: BaseQueryEngine,
        cache: SemanticCache,
        *,
        name: str,
        index_version: str | int,
        shared: bool = False,
        replay_pause: float = 0,
    ) -> None:
        if not isinstance(engine, BaseQueryEngine):
            raise TypeError(f"engine must be a query engine, not {type(engine).__name__}.")
        for option, value in (("name", name), ("index_version", index_version)):
            if not isinstance(value, str | int) or not str(value).strip():
                raise ValueError(f"{option} must be a string that is not empty, not {value!r}.")
        if not isinstance(shared, bool):
            raise TypeError(f"shared must be True or False, not {shared!r}.")
        if not 0 <= replay_pause < math.inf:
            raise ValueError(f"replay_pause must be a number of seconds, not {replay_pause!r}.")
        super().__init__(engine.callback_manager)
        self.engine = engine
        self.cache = checked(cache)
        self.name = name
        self.index_version = index_version
        self.shared = shared
        self.replay_pause = replay_pause
        listen()

    def retrieve(self, *args: Any, **kwargs: Any) -> Any:
        return self.engine.retrieve(*args, **kwargs)

    def synthesize(self, *args: Any, **kwargs: Any) -> Any:
        return self.engine.synthesize(*args, **kwargs)

    async def asynthesize(self, *args: Any, **kwargs: Any) -> Any:
        return await self.engine.asynthesize(*args, **kwargs)

    def _query(self, query_bundle: QueryBundle) -> Any:
        # Leaving the block frees those who wait: this caller may read its stream much later.
        with _Query(self, query_bundle, StreamingResponse) as query:
            if (response := query.lookup()) is None:
                with query.witness.restored():
                    # The bundle is copied because retrievers write their embedding into it.
                    response = self.engine.query(copy(query_bundle))
                if not query.relays(response):
                    query.store(response)
        return query.labelled(response)

    async def _aquery(self, query_bundle: QueryBundle) -> Any:
        with _Query(self, query_bundle, AsyncStreamingResponse) as query:
            if (response := await query.alookup()) is None:
                with query.witness.restored():
                    response = await self.engine.aquery(copy(query_bundle))
                if not query.relays(response):
                    await query.astore(response)
        return query.labelled(response)


class _Query(Exchange[Any]):
    def __init__(self, wrapper: CachedQueryEngine, bundle: QueryBundle, stream_class: type) -> None:
        super().__init__(wrapper.cache)
        self._wrapper = wrapper
        self._bundle = bundle
        self._stream_class = stream_class
        self._streams, self._output_cls = answer_shape(wrapper.engine)
        self.witness = Witness()

    def request(self) -> Request:
        wrapper = self._wrapper
        if not wrapper.shared and current_scope().user is None:
            raise Bypass(
                "no_user",
                "A retriever may show each user other documents. Query inside "
                "`with partcache.scope(tenant=..., user=...)`, or pass shared=True if it does not.",
            )
        extras = _extras(self._bundle)
        if "image_path" in extras:
            extras["image_path"] = Path(extras["image_path"]).read_bytes()
        models: list[Identity] = []
        parts = [(name, _described(part, models)) for name, part in engine_parts(wrapper.engine)]
        temperatures = (model.temperature for model in models if model.temperature is not None)
        return Request(
            self._bundle.query_str,
            model=models[0].model if models else type(wrapper.engine).__qualname__,
            endpoint=models[0].endpoint if models else None,
            temperature=max(temperatures, default=None),
            response_schema=self._output_cls,
            context={
                "name": wrapper.name,
                "index_version": str(wrapper.index_version),
                "parts": parts,
                "bundle": extras,
                "streams_objects": bool(self._streams and self._output_cls),
            },
            reply_format="llama-index/query/1",
        )

    def lookup_scope(self) -> AbstractContextManager[object]:
        exact_only = current_scope().exact_only or bool(_extras(self._bundle))
        return scope(tags=[f"engine:{self._wrapper.name}"], exact_only=exact_only)

    def record(self, answer: Any) -> Reply:
        if type(answer) is PydanticResponse and type(answer.response) is self._output_cls:
            assert answer.response is not None
            started = Reply(data=_sources(answer), structured=True)
            return self._reply(faithful_json(answer.response), started)
        if type(answer) in (StreamingResponse, AsyncStreamingResponse):
            return Reply(data=_sources(answer) | {"streamed": True})
        if type(answer) is not Response:
            raise Unstorable(f"A {type(answer).__name__} cannot be rebuilt.")
        return self._reply(answer.response or "", Reply(data=_sources(answer)))

    def revive(self, reply: Reply) -> Any:
        data = reply.data or {}
        nodes = [NodeWithScore(node=json_to_doc(n), score=s) for n, s in data.get("nodes", ())]
        if self._output_cls is not None and reply.structured:
            output = self._output_cls.model_validate_json(reply.text)
            return PydanticResponse(output, nodes, data.get("metadata"))
        if not (data.get("streamed") if self._streams is None else self._streams):
            return Response(reply.text, nodes, data.get("metadata"))
        pace = paced if self._stream_class is StreamingResponse else apaced
        tokens = pace(iter(split_for_replay(reply.text)), self._wrapper.replay_pause)
        return self._stream_class(tokens, nodes, data.get("metadata"))

    def labelled(self, answer: Any) -> Any:
        if not isinstance(answer, get_args(RESPONSE_TYPE)):
            return answer
        answer = copy(answer) if type(answer) is Response else answer
        answer.metadata = (answer.metadata or {}) | {"cache": self.result.provenance.as_dict()}
        return answer

    def relays(self, response: Any) -> bool:
        """If the response is a stream, arrange for it to be stored once it is read to its end."""
        if not isinstance(response, StreamingResponse | AsyncStreamingResponse):
            return False
        pin_scope(response)
        started = self.recorded(response)  # now, before the caller changes the sources
        if isinstance(response, StreamingResponse):
            response.response_gen = self._relay(response.response_gen, started)
        else:
            response.response_gen = self._arelay(response.response_gen, started)
        return True

    def _relay(self, tokens: Iterator[str], started: Reply) -> Generator[str, None, None]:
        text = []
        with closing(scoped(tokens, self.witness)) as watched:
            for token in watched:
                text.append(token or "")
                yield token
        self.cache.store(self.result, self._reply("".join(text), started))

    async def _arelay(
        self, tokens: AsyncGenerator[str, None], started: Reply
    ) -> AsyncGenerator[str, None]:
        text = []
        async with aclosing(ascoped(tokens, self.witness)) as watched:
            async for token in watched:
                text.append(token or "")
                yield token
        await self.cache.astore(self.result, self._reply("".join(text), started))

    def _reply(self, text: str, started: Reply) -> Reply:
        if started.finish_reason is not None or text == EMPTY_RESPONSE:
            return started
        return self.witness.signed(replace(started, text=text))


def _extras(bundle: QueryBundle) -> dict[str, Any]:
    return {name: v for name, v in vars(bundle).items() if name != "query_str" and v is not None}


def _described(part: Any, models: list[Identity]) -> Any:
    if isinstance(part, LLM):
        llm = uncached(part.llm if isinstance(part, StructuredLLM) else part)
        models.append(identity := identify(llm, {}))
        return [identity.model, identity.endpoint, identity.temperature, llm.system_prompt]
    if isinstance(part, SelectorPromptTemplate):
        choices = [part.default_template, *(choice for _, choice in part.conditionals or ())]
        return [_described(choice, models) for choice in choices]
    if isinstance(part, BasePromptTemplate):
        messages = vars(part).get("message_templates")
        return [[neutral(m) for m in messages] if messages else part.get_template(), part.kwargs]
    return part


def _sources(response: Any) -> dict[str, Any]:
    """Raises unless the nodes and metadata will come back as they are."""
    metadata = {name: value for name, value in (response.metadata or {}).items() if name != "cache"}
    nodes = [[_stored(found.node), found.score] for found in response.source_nodes]
    sources = {"nodes": nodes, "metadata": metadata}
    snapshot: dict[str, Any] = json.loads(json.dumps(sources))
    if snapshot["metadata"] != metadata:
        raise Unstorable("The response's metadata does not survive JSON.")
    return snapshot


def _stored(node: BaseNode) -> dict[str, Any]:
    if type(node).__module__ != BaseNode.__module__:
        raise Unstorable(f"A {type(node).__name__} would come back as its base class.")
    return doc_to_json(node)
