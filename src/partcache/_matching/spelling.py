"""Tells typos from other words and names from plain words, by a tokenizer's vocabulary."""

import re
from collections import defaultdict
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA

from partcache._matching.english import CONTRACTIONS, FUNCTION_WORDS, stem
from partcache._matching.wording import Token, Wording, is_content, is_identifier
from partcache._models import CrossEncoder

_EVERYDAY = 8_000
_COMMON = 40_000
_UNLISTED = 1_000_000
_SHORTEST_TYPO = 4
_SHORTEST_WITH_TWO_SLIPS = 8
_PLAIN_WORD = re.compile(r"(?<![^\s(])[A-Za-z][a-z]{4,19}(?![^\s.,!?;:)])")


class Vocabulary:
    def __init__(self, model: CrossEncoder) -> None:
        self._model = model

    def is_name(self, word: str) -> bool:
        """Whether the word is mostly written with a capital, like "camden" or "daniel"."""
        rank = self._rank(word)
        return rank > _EVERYDAY and 3 * self._rank(word.capitalize()) < rank

    def is_known(self, word: str) -> bool:
        return min(map(self._rank, (word, word.capitalize(), word.upper()))) < _UNLISTED

    def is_typo(self, token: Token, meant: str) -> bool:
        """A likely slip for a common word, and no word itself."""
        written = token.word
        looks_like_name = not token.written.islower() and not token.opens_sentence
        return (
            written.isalpha()
            and OSA.distance(written, meant, score_cutoff=2) <= 2
            and (
                _is_slip_in_name(written, meant)
                if looks_like_name or self.is_name(meant)
                else _is_likely_slip(written, meant)
            )
            and not self.is_known(written)
            and min(self._rank(meant), self._rank(meant.capitalize())) < _COMMON
        )

    def respelt(self, text: str) -> str:
        """With a guess at each misspelt word. Good enough to search by, but not to judge by."""
        return _PLAIN_WORD.sub(lambda found: self._guess(found[0]), text)

    def _guess(self, written: str) -> str:
        word = written.lower()
        if word in CONTRACTIONS or any(map(self.is_known, (word, word.removesuffix("s")))):
            return written
        near = process.extract(word, self._common[word[0]], scorer=OSA.distance, score_cutoff=2)
        return next((meant for meant, _, _ in near if _is_likely_slip(word, meant)), written)

    @cached_property
    def _common(self) -> dict[str, list[str]]:
        """By first letter, the most frequent first."""
        words = defaultdict(list)
        for word in filter(str.islower, self._model.words(_COMMON)):
            words[word[0]].append(word)
        return words

    def _rank(self, word: str) -> int:
        return self._model.word_rank(word) or _UNLISTED


def _is_likely_slip(written: str, meant: str) -> bool:
    """A changed consonant or first letter makes a rare word too often: abduction, adduction."""
    if OSA.distance(written, meant) != 1:
        return len(meant) >= _SHORTEST_WITH_TWO_SLIPS and _outline(written) == _outline(meant)
    if sorted(written) == sorted(meant):
        return len(meant) >= _SHORTEST_TYPO or meant in FUNCTION_WORDS
    if written[0] != meant[0] or len(meant) < _SHORTEST_TYPO:
        return False
    if len(written) != len(meant):
        return True
    [changed] = [{a, b} for a, b in zip(written, meant, strict=True) if a != b]
    return len(meant) > 5 and (changed <= set("aeiouy") or changed <= set("csz"))


def _outline(word: str) -> str:
    """The first letter and the consonants, a double one counted once."""
    return word[0] + re.sub("[aeiou]", "", re.sub(r"(.)\1", r"\1", word)[1:])


def _is_slip_in_name(written: str, meant: str) -> bool:
    """Names have many true spellings, so only two exchanged letters count, in a long name."""
    return len(meant) > 5 and sorted(written) == sorted(meant) and OSA.distance(written, meant) == 1


def without_typos(wording: Wording, other: Wording, vocabulary: Vocabulary) -> str:
    """The question, with each misspelling of one of the other question's words corrected."""
    candidates = [t for t in other.tokens if t.word not in wording.words and t.written.isalpha()]
    corrections = {}
    for token in wording.tokens:
        if is_content(token) and stem(token.word) not in other.content:
            meant = [t.written for t in candidates if vocabulary.is_typo(token, t.word)]
            if meant:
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
