"""Judges one candidate: rules that can only reject, then a verifier."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from partcache._matching import contrasts, names, roles, verbatim
from partcache._matching.english import word_set
from partcache._matching.spelling import Vocabulary, without_typos
from partcache._matching.verifier import CrossEncoderVerifier, probability
from partcache._matching.wording import Wording, read, search_text

DEFAULT_STRICTNESS = 0.96
DEFAULT_SIMILARITY_FLOOR = 0.55
MAX_CANDIDATES = 3

Verifier = Callable[[str, str], float]
"""(asked, stored) -> the confidence, from 0 to 1, that one answer serves both."""

_LONGEST_QUESTION = 2000
_TYPO_CONFIDENCE = 0.99
_NEVER_JOINED = word_set("a in no now the")  # "a typical" is not "atypical"
_RULES: dict[str, Callable[[Wording, Wording], bool]] = {
    "symbols": names.symbols_differ,
    "letter_case": names.case_differs,
    "negation": contrasts.negation_differs,
    "opposite": contrasts.says_the_opposite,
    "question_word": contrasts.question_differs,
    "answer_form": contrasts.form_differs,
    "added_clause": contrasts.adds_a_clause,
    "identifier_order": roles.identifiers_moved,
    "swapped_roles": roles.roles_swapped,
}


@dataclass(frozen=True, slots=True)
class Verdict:
    accepted: bool
    reason: str
    """The rule or step that decided."""
    confidence: float
    """From 0 to 1. A rule's rejection has 0, and no strictness accepts it."""
    scores: Mapping[str, float] = field(default_factory=dict)
    verified: bool = False
    """Whether the cross-encoder or the user's verifier ran."""


class Matcher:
    """Decides whether one answer serves two questions. Safe to share between threads."""

    def __init__(
        self,
        verifier: Verifier | None = None,
        *,
        verifier_path: Path | None = None,
        threads: int = 1,
    ) -> None:
        self._verifier = (
            CrossEncoderVerifier(verifier_path, threads) if verifier is None else verifier
        )

    def unreadable(self, question: str) -> str | None:
        """Why the question can only be matched exactly, if so."""
        if len(question) > _LONGEST_QUESTION:
            return "too_long"
        if isinstance(self._verifier, CrossEncoderVerifier):
            return self._verifier.unreadable(question)
        return None

    def to_embed(self, question: str) -> str:
        """One misspelt word can move a question's vector far from its right spelling's."""
        text = search_text(question)
        if isinstance(self._verifier, CrossEncoderVerifier):
            return self._verifier.vocabulary.respelt(text)
        return text

    def judge(self, asked: str, stored: str, similarity: float, strictness: float) -> Verdict:
        """The confidence never depends on `strictness`, nor on the embedder's `similarity`."""
        a, b = read(asked), read(stored)
        if verbatim.material_differs(a, b):
            return Verdict(False, "verbatim_text", 0.0)
        if isinstance(self._verifier, CrossEncoderVerifier):
            return _judge_with_model(a, b, self._verifier, strictness)
        if rule := _objection(a, b, None):
            return Verdict(False, rule, 0.0)
        confidence = float(self._verifier(asked, stored))
        if not 0 <= confidence <= 1:
            raise ValueError(f"A verifier must return a number from 0 to 1, not {confidence}.")
        return _verified(confidence, strictness, {})


def default_verifier(path: Path | None = None) -> Verifier:
    """The built-in verifier, for use inside your own. It gives 0 to what it cannot read."""
    matcher = Matcher(verifier_path=None if path is None else Path(path))

    def verify(asked: str, stored: str) -> float:
        if matcher.unreadable(asked) or matcher.unreadable(stored):
            return 0.0
        return matcher.judge(asked, stored, 1.0, DEFAULT_STRICTNESS).confidence

    return verify


def _judge_with_model(
    a: Wording, b: Wording, verifier: CrossEncoderVerifier, strictness: float
) -> Verdict:
    as_written = a.words, b.words
    a = read(without_typos(a, b, verifier.vocabulary))
    b = read(without_typos(b, a, verifier.vocabulary))
    if rule := _objection(a, b, verifier.vocabulary):
        return Verdict(False, rule, 0.0)
    if _same_words(a, b):
        if (a.words, b.words) == as_written:
            return Verdict(True, "same_words", 1.0)
        return Verdict(strictness <= _TYPO_CONFIDENCE, "typo", _TYPO_CONFIDENCE)
    log_odds = verifier.log_odds(a, b)
    if log_odds is None:
        return Verdict(False, "too_long", 0.0)
    return _verified(probability(log_odds), strictness, {"log_odds": log_odds})


def _objection(a: Wording, b: Wording, vocabulary: Vocabulary | None) -> str | None:
    for reason, objects in _RULES.items():
        if objects(a, b):
            return reason
    return "name" if names.name_differs(a, b, vocabulary) else None


def _verified(confidence: float, strictness: float, scores: Mapping[str, float]) -> Verdict:
    accepted = confidence >= strictness
    return Verdict(accepted, "verified" if accepted else "low_confidence", confidence, scores, True)


def _same_words(a: Wording, b: Wording) -> bool:
    """Equal but for where compounds are split: "check-in", "check in", "checkin"."""
    if not a.words or "".join(a.words) != "".join(b.words):
        return False
    ours, theirs = (
        dict(zip(itertools.accumulate(map(len, wording.words)), wording.words, strict=True))
        for wording in (a, b)
    )
    first_halves = [(ours | theirs)[end] for end in ours.keys() ^ theirs.keys()]
    return all(word.isalpha() and word not in _NEVER_JOINED for word in first_halves)
