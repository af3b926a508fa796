"""LlamaIndex's own cache interface, partitioned by tenant."""

import asyncio
from contextlib import AbstractContextManager
from hashlib import sha256
from typing import Any, Self

from llama_index.core.storage.kvstore import SimpleKVStore
from llama_index.core.storage.kvstore.types import DEFAULT_COLLECTION, BaseKVStore

from llama_index_partcache._exchange import checked
from llama_index_partcache._identity import settings_of
from llama_index_partcache._internals import EMBEDDINGS_COLLECTION, calling_embedder
from partcache import Entry, Reply, Request, Result, SemanticCache, current_scope, scope

_MODEL = "llama-index/kv"


class PartitionedKVStore(BaseKVStore):
    """A store for `IngestionCache(cache=...)` and for an embedding model's `embeddings_cache`.

    Values belong to the tenant and user in scope. They expire, after `ttl` seconds if that is
    given, and are evicted like answers, so it must not hold the only copy of anything.
    """

    def __init__(self, cache: SemanticCache, *, ttl: float | None = None) -> None:
        if ttl is not None and not ttl > 0:
            raise ValueError(f"ttl must be a positive number of seconds, not {ttl!r}.")
        self.cache = checked(cache)
        self.ttl = ttl

    def get(self, key: str, collection: str = DEFAULT_COLLECTION) -> dict[str, Any] | None:
        with self._scope(key, collection):
            request = self._request(key, collection)
            return _value(self.cache.lookup(request)) if request else None

    async def aget(self, key: str, collection: str = DEFAULT_COLLECTION) -> dict[str, Any] | None:
        with self._scope(key, collection):
            request = self._request(key, collection)
            return _value(await self.cache.alookup(request)) if request else None

    def put(self, key: str, val: dict[str, Any], collection: str = DEFAULT_COLLECTION) -> None:
        with self._scope(key, collection):
            if request := self._request(key, collection):
                self.cache.store(request, Reply(data=[key, val], structured=True))

    async def aput(
        self, key: str, val: dict[str, Any], collection: str = DEFAULT_COLLECTION
    ) -> None:
        with self._scope(key, collection):
            if request := self._request(key, collection):
                await self.cache.astore(request, Reply(data=[key, val], structured=True))

    def get_all(self, collection: str = DEFAULT_COLLECTION) -> dict[str, dict[str, Any]]:
        return dict(entry.reply.data for entry in self._entries(_tag(collection)))

    async def aget_all(self, collection: str = DEFAULT_COLLECTION) -> dict[str, dict[str, Any]]:
        return await asyncio.to_thread(self.get_all, collection)

    def delete(self, key: str, collection: str = DEFAULT_COLLECTION) -> bool:
        entries = self._entries(_tag(collection, key))
        return sum(self.cache.invalidate(entry_id=entry.id) for entry in entries) > 0

    async def adelete(self, key: str, collection: str = DEFAULT_COLLECTION) -> bool:
        return await asyncio.to_thread(self.delete, key, collection)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pipeline's worker process gets an empty store, which the pipeline merges back."""
        return SimpleKVStore, ()

    def _scope(self, key: str, collection: str) -> AbstractContextManager[Any]:
        return scope(
            locale=None,
            prompt_version=None,
            route=_MODEL,
            exact_only=True,
            ttl=self.ttl,
            tags=[_tag(collection), _tag(collection, key)],
        )

    def _request(self, key: str, collection: str) -> Request | None:
        context: dict[str, Any] = {"collection": collection, "key": key}
        params: dict[str, Any] = {}
        if collection == EMBEDDINGS_COLLECTION:
            if (caller := calling_embedder()) is None:
                advice = f'Only an embedding model can use the collection "{collection}".'
                self.cache.bypass("unknown_embedding_model", advice)
                return None
            embedder, context["purpose"] = caller
            context["endpoint"], params = settings_of(embedder)
        return Request("", model=_MODEL, params=params, context=context, reply_format=f"{_MODEL}/1")

    def _entries(self, tag: str) -> list[Entry]:
        if (user := current_scope().user) is not None:
            return list(self.cache.entries(model=_MODEL, tag=tag, user=user))
        return [entry for entry in self.cache.entries(model=_MODEL, tag=tag) if entry.user is None]


def _value(result: Result) -> dict[str, Any] | None:
    return result.reply.data[1] if result.reply and result.reply.data else None


def _tag(*names: str) -> str:
    return "kv:" + sha256(ascii(names).encode()).hexdigest()[:32]
