"""The caches under comparison. Each serves the stored question, so a hit shows its source."""

import atexit
import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from benchmarks.speed import contestants as rivals
from partcache import Request, SemanticCache
from partcache._evaluation.sandbox import sandbox
from partcache._models import load_embedder

COSINE_THRESHOLDS = (0.85, 0.90, 0.95)


class Reply(NamedTuple):
    source: str | None
    """The stored question whose answer was served, or None on a miss."""
    score: float | None = None
    """The highest threshold at which it would have hit, where the cache tells."""
    reason: str = ""


class Contestant(Protocol):
    def start(self) -> None:
        """Begin with nothing stored."""

    def ask(self, question: str) -> Reply:
        """Look the question up, and store it if it misses."""


@cache
def embed(text: str) -> Any:
    return load_embedder().embed([text])[0]


class Partcache:
    def __init__(self, semantic_cache: SemanticCache) -> None:
        self._cache = semantic_cache
        self._tenants = map(str, itertools.count())

    def start(self) -> None:
        self._tenant = next(self._tenants)

    def ask(self, question: str) -> Reply:
        result = self._cache.lookup(Request(question, model="m", tenant=self._tenant))
        if not result.hit:
            self._cache.store(result, question)
        scores = [c.verdict.confidence for c in result.candidates if c.verdict.confidence]
        score = 1.0 if result.status == "exact" else max(scores, default=None)
        return Reply(result.text, score, result.provenance.reason)


class Cosine:
    def __init__(self, threshold: float) -> None:
        self._threshold = threshold

    def start(self) -> None:
        self._questions: list[str] = []
        self._vectors = np.empty((2, len(embed("a"))), dtype=np.float32)

    def ask(self, question: str) -> Reply:
        count, best = len(self._questions), None
        if count:
            similarities = self._vectors[:count] @ embed(question)
            best = float(similarities.max())
            if best >= self._threshold:
                return Reply(self._questions[similarities.argmax()], best)
        if count == len(self._vectors):
            self._vectors = np.vstack([self._vectors, self._vectors])
        self._vectors[count] = embed(question)
        self._questions.append(question)
        return Reply(None, best)


class GPTCache(rivals.GPTCache):
    def start(self) -> None:
        if ids := self._manager.s.get_ids(deleted=False):
            self._manager.s.mark_deleted(ids)
            self._manager.v.delete(ids)

    def ask(self, question: str) -> Reply:
        source = self._api.get(question, cache_obj=self._cache)
        if source is None:
            self._api.put(question, question, cache_obj=self._cache)
        return Reply(source)


class Mneme(rivals.Mneme):
    def start(self) -> None:
        self._cache.clear()

    def ask(self, question: str) -> Reply:
        hit = self._cache.get(question)
        if hit is None:
            self._cache.put(question, question)
        return Reply(hit and hit.response)


@contextmanager
def line_up() -> Iterator[dict[str, Contestant]]:
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)  # runs after GPTCache's own exit hook, which writes there
    with sandbox({"ttl": None}) as semantic_cache:
        contestants: dict[str, Contestant] = {"partcache": Partcache(semantic_cache)}
        contestants |= {f"cosine {value:.2f}": Cosine(value) for value in COSINE_THRESHOLDS}
        for name, make in (("GPTCache", GPTCache), ("mneme", Mneme)):
            if find_spec(name.lower()):
                contestants[name] = make(Path(folder.name), embed)
            else:
                print(f"{name} is not installed, so it is left out.")
        yield contestants
