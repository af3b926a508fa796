"""The built-in verifier: a cross-encoder adapted to tell whether one answer serves two prompts."""

import math
import re
import unicodedata
from pathlib import Path

from rapidfuzz.distance import Indel

from partcache._matching.english import FUNCTION_WORDS, word_set
from partcache._matching.spelling import Vocabulary, with_identifiers_of
from partcache._matching.wording import Wording
from partcache._models import load_cross_encoder

ADAPTER = Path(__file__).with_name("adapter.safetensors")

_CONTEXT_WORDS = 10
_MOST_WORDS = 64
_WORD = re.compile(r"[^\W\d_]+")
_FOREIGN_WORDS = word_set(
    "der das und ist ich nicht ein eine wie wurde von mit den dem für auf zu im sie mein meine kann"
    " le les est une je pas que qui pour dans du des mon comment et el los las es una cómo qué por"
    " para mi puedo del il che di non sono come um uma não como meu het een ik niet hoe mijn van"
    " och att jag hur nie się jak jest bir ve nasıl saya yang cara"
)


class CrossEncoderVerifier:
    def __init__(self, folder: Path | None, threads: int) -> None:
        self._model = load_cross_encoder(folder, adapter=ADAPTER, threads=threads)
        self.vocabulary = Vocabulary(self._model)

    def unreadable(self, question: str) -> str | None:
        if not question.isascii() and any(map(_is_of_another_script, set(question))):
            return "other_script"
        if reason := self._model.unreadable(question):
            return reason
        return None if self._is_english(_WORD.findall(question.lower())) else "other_language"

    def log_odds(self, a: Wording, b: Wording) -> float | None:
        """That one answer serves both, or None if too much of them differs to be compared."""
        # A fixed order makes the verdict the same whichever question came first.
        a, b = sorted((a, b), key=lambda wording: (len(wording.text), wording.text))
        first, second = _focused(a.text.split(), with_identifiers_of(b, a).split())
        if max(len(first), len(second)) > _MOST_WORDS:
            return None
        pair = " ".join(first), " ".join(second)
        if any(map(self._model.unreadable, pair)):
            return None
        [[different, same]] = self._model.logits([pair]).tolist()
        return float(same - different)

    def _is_english(self, words: list[str]) -> bool:
        english = sum(word in FUNCTION_WORDS for word in words)
        if sum(word in _FOREIGN_WORDS for word in words) > max(1, english):
            return False
        if english > 1 or len(words) < 4:
            return True
        return 2 * sum(map(self.vocabulary.is_known, words)) >= len(words)


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def _is_of_another_script(character: str) -> bool:
    return character.isalpha() and not unicodedata.name(character, "").startswith("LATIN")


def _focused(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Both texts without the middle of any long passage they share, which would drown the rest."""
    for block in reversed(Indel.opcodes(first, second).as_matching_blocks()):
        head = _CONTEXT_WORDS if block.a or block.b else 0
        is_last = block.a + block.size == len(first) and block.b + block.size == len(second)
        tail = 0 if is_last else _CONTEXT_WORDS
        if block.size > 2 * _CONTEXT_WORDS:
            del first[block.a + head : block.a + block.size - tail]
            del second[block.b + head : block.b + block.size - tail]
    return first, second
