"""The cross-encoder behind the default verifier."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from partcache._models import reading
from partcache._models.artefacts import GRAPH, VOCABULARY, prepared
from partcache._models.session import Session
from partcache._models.sources import DEBERTA, file_sha256

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CLS, _SEP, _UNK = 1, 2, 3
_WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"


class CrossEncoder:
    """nli-deberta-v3-xsmall in int8, with an optional adapter. Safe to share between threads."""

    def __init__(self, folder: Path | None, adapter: Path | None, threads: int) -> None:
        from sentencepiece import SentencePieceProcessor

        def build(target: Path) -> None:
            from partcache._models.compile.deberta import build_deberta

            build_deberta(DEBERTA.files(folder), adapter, target)

        digests = DEBERTA.digests(folder) + ([file_sha256(adapter)] if adapter else [])
        artefact = prepared("verifier", digests, build)
        tokenizer = SentencePieceProcessor(model_proto=(artefact / VOCABULARY).read_bytes())
        self._tokenize: reading.Tokenize = tokenizer.encode
        self._piece_id = tokenizer.piece_to_id
        self._pieces = tokenizer.id_to_piece
        self._session = Session(artefact / GRAPH, threads)
        self.labels = tuple(self._session.metadata["labels"].split(","))

    def logits(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """Return a row for each pair, with a column for each of `labels`."""
        return self._session.run([self.encode(a, b) for a, b in pairs])

    def encode(self, a: str, b: str) -> list[int]:
        """Return the token ids of a pair. A text that is too long is an error, never cut."""
        first, second = self._tokenize(a), self._tokenize(b)
        if (longest := max(len(first), len(second))) > reading.MAX_TOKENS:
            raise ValueError(
                f"A text has {longest} tokens; the cross-encoder reads {reading.MAX_TOKENS}."
            )
        return [_CLS, *first, _SEP, *second, _SEP]

    def word_rank(self, word: str) -> int | None:
        """Return a whole word's place in the vocabulary, which is sorted by frequency."""
        rank: int = self._piece_id(_WORD_START + word)
        return None if rank == _UNK else rank

    def words(self, ranks: int) -> list[str]:
        """Return the whole words among the first `ranks` of the vocabulary."""
        pieces = self._pieces(list(range(ranks)))
        return [piece[1:] for piece in pieces if piece.startswith(_WORD_START)]

    def unreadable(self, text: str) -> str | None:
        """Return "too_long" or "unknown_tokens" if the model would miss part of the text."""
        return reading.unreadable(text, self._tokenize, _UNK)
