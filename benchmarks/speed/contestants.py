"""Each cache as its users would set it up. Only one is imported in any process."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.speed.workload import ANSWER, PROBE_TENANT

Embed = Callable[[str], Any]
Filling = list[tuple[str, str, Any]]  # tenant, question, vector
ROOM = 200_000


class Partcache:
    def __init__(self, folder: Path, threads: int, **options: Any) -> None:
        import partcache

        self._request = partcache.Request
        self.cache = partcache.SemanticCache(
            path=folder, model_threads=threads, max_entries=ROOM, token_encoding=None, **options
        )

    def request(self, question: str, tenant: str = PROBE_TENANT) -> Any:
        return self._request(question, model="gpt-4o", tenant=tenant)

    def get(self, question: str) -> str | None:
        """How the question hit, or None."""
        result = self.cache.lookup(self.request(question))
        if result.status == "semantic":
            verified = any(candidate.verdict.verified for candidate in result.candidates)
            return "cross-encoder" if verified else "rules"
        return "exact" if result.hit else None

    async def aget(self, question: str) -> None:
        await self.cache.alookup(self.request(question))

    def miss_and_put(self, question: str) -> str | None:
        result = self.cache.get_or_call(self.request(question), lambda: ANSWER)
        return None if result.hit else "near" if result.candidates else "far"


class Rival:
    def get(self, question: str) -> str | None:
        raise NotImplementedError

    def put(self, question: str) -> None:
        raise NotImplementedError

    async def aget(self, question: str) -> None:
        await asyncio.to_thread(self.get, question)

    def miss_and_put(self, question: str) -> str | None:
        if self.get(question):
            return None
        self.put(question)
        return "far"


class GPTCache(Rival):
    """It has no partitions, so it ignores tenants."""

    def __init__(self, folder: Path, embed: Embed) -> None:
        from gptcache import Cache
        from gptcache.adapter import api
        from gptcache.manager import manager_factory
        from gptcache.processor.pre import get_prompt
        from gptcache.similarity_evaluation import SearchDistanceEvaluation

        self._api, self._cache = api, Cache()
        self._manager = manager_factory(
            "sqlite,faiss",
            str(folder),
            vector_params={"dimension": 384},
            eviction_params={"max_size": ROOM},
        )
        self._cache.init(
            pre_embedding_func=get_prompt,
            embedding_func=lambda text, **_: embed(text),
            similarity_evaluation=SearchDistanceEvaluation(),
            data_manager=self._manager,
        )

    def fill(self, entries: Filling) -> None:
        _, questions, vectors = map(list, zip(*entries, strict=True))
        count = len(questions)
        self._manager.import_data(questions, [ANSWER] * count, vectors, [None] * count)

    def get(self, question: str) -> str | None:
        return "hit" if self._api.get(question, cache_obj=self._cache) else None

    def put(self, question: str) -> None:
        self._api.put(question, ANSWER, cache_obj=self._cache)


class Mneme(Rival):
    def __init__(self, folder: Path, embed: Embed) -> None:
        import mneme

        embedder = SimpleNamespace(dim=384, fingerprint="minilm", embed=embed)
        self._cache = mneme.SemanticCache(store=mneme.MemoryStore(), embedder=embedder)

    def fill(self, entries: Filling) -> None:
        for tenant, question, vector in entries:
            self._cache.put(question, ANSWER, embedding=vector, namespace=tenant)

    def get(self, question: str) -> str | None:
        hit = self._cache.get(question, namespace=PROBE_TENANT)
        return hit and ("exact" if hit.layer == "exact" else "hit")

    def put(self, question: str) -> None:
        self._cache.put(question, ANSWER, namespace=PROBE_TENANT)


RIVALS = {"GPTCache": GPTCache, "mneme": Mneme}


def rival_embedder(name: str, threads: int) -> Embed:
    """It remembers its last text, so that a miss and its store embed once, as ours do."""
    return lru_cache(maxsize=1)(_embedder(name, threads))


def _embedder(name: str, threads: int) -> Embed:
    if name == "ours":
        from partcache._models import load_embedder

        ours = load_embedder(threads=threads)
        return lambda text: ours.embed([text])[0]

    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return lambda text: model.encode(text, normalize_embeddings=True)
