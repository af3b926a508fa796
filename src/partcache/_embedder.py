"""The default embedder or the user's, behind one interface whose vectors are checked."""

from collections.abc import Callable, Sequence
from typing import Any

from partcache._canonical import digest
from partcache._models import load_embedder
from partcache._options import Options

_BATCH_METHODS = ("embed", "embed_documents", "get_text_embedding_batch")
_PROBE = "Which train leaves first on a weekday?"


class Embedder:
    def __init__(self, options: Options) -> None:
        self.custom = options.embedder is not None
        model: Any = options.embedder
        if not self.custom:
            model = load_embedder(options.embedder_path, threads=options.model_threads)
        self._embed = _batch_function(model)
        self.unreadable: Callable[[str], str | None] = getattr(model, "unreadable", lambda _: None)
        self.dimensions = 0
        [probe] = self.embed([_PROBE])
        self.dimensions = len(probe)
        self.fingerprint: str = getattr(model, "fingerprint", None) or _fingerprint(model, probe)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Unit vectors. Raises rather than return one that could match the wrong question."""
        import numpy as np

        vectors = np.asarray(self._embed(list(texts)), dtype=np.float32)
        if vectors.ndim != 2 or vectors.shape != (len(texts), self.dimensions or vectors.shape[1]):
            raise ValueError(
                f"The embedder returned shape {vectors.shape} for {len(texts)} texts. It must "
                "return one vector for each, always of the same size."
            )
        lengths = np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
        if not 0 < lengths.min() <= lengths.max() < np.inf:
            raise ValueError("The embedder returned a vector that is zero or not finite.")
        unit: list[list[float]] = (vectors / lengths).tolist()
        return unit


def _batch_function(model: Any) -> Callable[[list[str]], Any]:
    for method in (*(getattr(model, name, None) for name in _BATCH_METHODS), model):
        if callable(method):
            return method  # type: ignore[no-any-return]
    raise TypeError(
        "embedder must be a LangChain or LlamaIndex embedding model, or a function from a list of "
        f"texts to their vectors, not {type(model).__name__}."
    )


def _fingerprint(model: Any, probe: list[float]) -> str:
    # Signs tell models apart, yet survive the small noise of hosted ones.
    names = [getattr(model, attribute, None) for attribute in ("model", "model_name")]
    signs = [value > 0 for value in probe[:32]]
    return digest([type(model).__name__, [n for n in names if isinstance(n, str)], signs])
