"""Rules on how things are written: names, meaningful capitals and symbols."""

import re

from rapidfuzz.distance import Prefix

from partcache._matching.english import stem, word_set
from partcache._matching.spelling import Vocabulary
from partcache._matching.wording import Token, Wording, is_content

_ALSO_ACRONYMS = word_set("us it who am or in me as at is be do no so aids led sad act sat add ice")
_ALSO_NAMES = word_set("polish turkey china march may apple bill mark nice reading jersey chad")
_MILLI_OR_MEGA = word_set("mw mwh mv mj mm ms mg")
_BITS = re.compile(r"[KMGT]b(?:ps)?")
_PEOPLE_ENDING = re.compile(r"(?:i?an|n|ese|ish|i)s?")
_IRREGULAR_PEOPLES = (
    word_set("us usa america american americans"),
    word_set("uk britain british"),
    word_set("france french"),
    word_set("netherlands dutch"),
    word_set("spain spanish"),
    word_set("switzerland swiss"),
    word_set("greece greek"),
    word_set("ireland irish"),
)
_HARMLESS_SYMBOLS = frozenset("()/#`")


def case_differs(a: Wording, b: Wording) -> bool:
    """US against us, mW against MW, Polish against polish."""
    if a.text.islower() and b.text.islower():
        return False
    ours, theirs = _spellings(a), _spellings(b)
    for word in ours.keys() & theirs.keys():
        if ours[word] == theirs[word]:
            continue
        forms = ours[word] | theirs[word]
        if word in _ALSO_ACRONYMS and word.upper() in ours[word] ^ theirs[word]:
            return True
        if word in _ALSO_NAMES and not a.text.islower() and not b.text.islower():
            return True
        if word in _MILLI_OR_MEGA and len({form[0] for form in forms}) > 1:
            return True
        if any(map(_BITS.fullmatch, forms)) and any("B" in form for form in forms):
            return True
        if len(word) == 2 and word not in forms:
            return True
    return False


def name_differs(a: Wording, b: Wording, vocabulary: Vocabulary | None) -> bool:
    """Each has a name that the other lacks, or one only adds a name."""
    ours, theirs = _missing_names(a, b, vocabulary), _missing_names(b, a, vocabulary)
    if ours and theirs:
        return True
    added = ours if b.content <= a.content else theirs if a.content <= b.content else []
    return vocabulary is not None and any(vocabulary.is_name(name.word) for name in added)


def symbols_differ(a: Wording, b: Wording) -> bool:
    """Emoji and signs, which models barely read, and brackets that group the same words anew."""
    if _symbols(a) != _symbols(b):
        return True
    regrouped = "(" in a.words and "(" in b.words and a.words != b.words
    return regrouped and sorted(a.words) == sorted(b.words)


def _symbols(wording: Wording) -> list[str]:
    return [
        t.word for t in wording.tokens if t.kind == "symbol" and t.word not in _HARMLESS_SYMBOLS
    ]


def _spellings(wording: Wording) -> dict[str, set[str]]:
    spellings: dict[str, set[str]] = {}
    for token in wording.tokens:
        if token.kind == "word" and token.written.isalpha():
            is_plain = token.opens_sentence and token.written.istitle()
            spellings.setdefault(token.word, set()).add(token.word if is_plain else token.written)
    return spellings


def _missing_names(wording: Wording, other: Wording, vocabulary: Vocabulary | None) -> list[Token]:
    missing = [
        token
        for token in wording.tokens
        if token.kind == "word"
        and stem(token.word) not in other.content
        and _is_name(token, wording, vocabulary)
    ]
    return [name for name in missing if not _is_mentioned(name, wording, other)]


def _is_name(token: Token, wording: Wording, vocabulary: Vocabulary | None) -> bool:
    if len(token.written) == 1:
        is_word = token.word in ("i", "and", "you") or token.written == "a"
        return not is_word and not (token.word == "a" and token.opens_sentence)
    if not is_content(token):
        return False
    if not token.written.islower() and not token.opens_sentence and not wording.text.istitle():
        return True
    return vocabulary is not None and (
        vocabulary.is_name(token.word) or not vocabulary.is_known(token.word)
    )


def _is_mentioned(name: Token, wording: Wording, other: Wording) -> bool:
    """In another form: written as two words, as initials or in full, or as a nationality."""
    if len(name.word) == 1:
        return any(token.written.lower() == name.word for token in other.tokens)
    if name.word in _joined(other) or not _joined(wording, name.word).isdisjoint(other.words):
        return True
    if any(name.word in ways and not ways.isdisjoint(other.words) for ways in _IRREGULAR_PEOPLES):
        return True
    if len(wording.words) == len(other.words):  # "Julian" in the very place of "Julia"
        return False
    for word in other.words:
        shared = Prefix.similarity(word, name.word)
        shorter, longer = sorted((word, name.word), key=len)
        if shared >= max(4, len(shorter) - 2) and _PEOPLE_ENDING.fullmatch(longer, shared):
            return len(longer) > len(shorter) + longer.endswith("i")
    return False


def _joined(wording: Wording, including: str | None = None) -> set[str]:
    """Runs of two to four words, written as one word and as initials."""
    words = wording.words
    runs = (words[start : start + size] for size in (2, 3, 4) for start in range(len(words)))
    return {
        form
        for run in runs
        if len(run) > 1 and (including is None or including in run)
        for form in ("".join(run), "".join(word[:1] for word in run))
    }
