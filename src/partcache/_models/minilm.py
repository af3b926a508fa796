"""The default embedder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partcache._models import reading
from partcache._models.artefacts import GRAPH, VOCABULARY, prepared
from partcache._models.session import Session
from partcache._models.sources import MINILM, combined_digest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MARKERS = {"[UNK]": 100, "[CLS]": 101, "[SEP]": 102}
_UNK, _CLS, _SEP = MARKERS.values()


class MiniLM:
    """all-MiniLM-L6-v2 in int8. Safe to share between threads."""

    def __init__(self, folder: Path | None, threads: int) -> None:
        from tokenizers import Tokenizer

        def build(target: Path) -> None:
            from partcache._models.compile.minilm import build_minilm

            build_minilm(MINILM.files(folder), target)

        digests = MINILM.digests(folder)
        artefact = prepared("embedder", digests, build)
        tokenizer: Any = Tokenizer.from_file(str(artefact / VOCABULARY))
        # tokenizers 1.0 encodes only once compiled; sentence-transformers still installs 0.x.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._session = Session(artefact / GRAPH, threads)
        self.fingerprint = f"minilm-{combined_digest(digests)}"
        self.dimensions = self._session.width

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text. Of a text that is too long, the start is read."""
        starts = (self._tokenize(text[: reading.MAX_CHARACTERS]) for text in texts)
        return self._session.run([[_CLS, *ids[: reading.MAX_TOKENS], _SEP] for ids in starts])

    def unreadable(self, text: str) -> str | None:
        """Return "too_long" or "unknown_tokens" if the model would miss part of the text."""
        return reading.unreadable(text, self._tokenize, _UNK)

    def _tokenize(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids
