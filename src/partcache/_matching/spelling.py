"""Tells typos from other words and names from plain words, by a tokenizer's vocabulary."""

from collections.abc import Callable

from rapidfuzz.distance import OSA

from partcache._matching.english import stem
from partcache._matching.wording import Wording, is_content, is_identifier

_COMMON = 40_000
_UNLISTED = 1_000_000
_SHORTEST_TYPO = 4


class Vocabulary:
    def __init__(self, rank: Callable[[str], int | None]) -> None:
        """`rank` gives a word's place in a list sorted by frequency, if it is in the list."""
        self._listed_rank = rank

    def is_name(self, word: str) -> bool:
        """Whether the word is mostly written with a capital, like "camden" or "daniel"."""
        return 2 * self._rank(word.capitalize()) < self._rank(word)

    def is_known(self, word: str) -> bool:
        return min(map(self._rank, (word, word.capitalize(), word.upper()))) < _UNLISTED

    def is_typo(self, written: str, meant: str) -> bool:
        """One slip away from a common word, and no word itself."""
        return (
            len(meant) >= _SHORTEST_TYPO
            and OSA.distance(written, meant, score_cutoff=1) == 1
            and (written[0] == meant[0] or sorted(written) == sorted(meant))
            and (len(meant) > 5 or len(written) != len(meant) or sorted(written) == sorted(meant))
            and not self.is_known(written)
            and self._rank(meant) < _COMMON
            and not self.is_name(meant)
        )

    def _rank(self, word: str) -> int:
        return self._listed_rank(word) or _UNLISTED


def without_typos(wording: Wording, other: Wording, vocabulary: Vocabulary) -> str:
    """The question, with each misspelling of one of the other question's words corrected."""
    candidates = [word for word in other.words if word not in wording.words and word.isalpha()]
    corrections = {}
    for token in wording.tokens:
        may_be_name = not token.written.islower() and not token.opens_sentence
        if is_content(token) and not may_be_name and stem(token.word) not in other.content:
            meant = [word for word in candidates if vocabulary.is_typo(token.word, word)]
            if len(meant) == 1:
                corrections[token.start, token.end] = meant[0]
    return _replaced(wording.text, corrections) if corrections else wording.original


def with_identifiers_of(wording: Wording, other: Wording) -> str:
    """The text with the other's spelling of each identifier, since models compare them badly."""
    spellings = {(t.kind, t.word): t.written for t in other.tokens if is_identifier(t)}
    return _replaced(
        wording.text,
        {(t.start, t.end): spellings.get((t.kind, t.word), t.written) for t in wording.tokens},
    )


def _replaced(text: str, replacements: dict[tuple[int, int], str]) -> str:
    parts, position = [], 0
    for (start, end), replacement in replacements.items():
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])
