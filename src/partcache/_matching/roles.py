"""Rules on order: swapped roles or directions, and which number goes with which thing."""

import itertools
from collections import defaultdict

from rapidfuzz.distance import Levenshtein

from partcache._matching.english import (
    CONJUNCTIONS,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    stem,
    word_set,
)
from partcache._matching.wording import Token, Wording, is_content, is_identifier

_DIRECTIONS = {"into": "to", "onto": "to"} | {
    word: word for word in ("from", "to", "than", "per", "before", "after")
}
_MUTUAL = word_set("difference differences differ compare compared distance far same vs versus")
_LONGEST_PHRASE = 4

_Anchor = tuple[str, str, str]


def roles_swapped(a: Wording, b: Wording) -> bool:
    if not _MUTUAL.isdisjoint(a.words) and not _MUTUAL.isdisjoint(b.words):
        return False
    first, second = _stems(a), _stems(b)
    ours, theirs = _directions(first), _directions(second)
    moves = {(ours[word], theirs[word]) for word in ours.keys() & theirs.keys()}
    swaps = [(old, new) for old, new in moves if old < new and (new, old) in moves]
    # Among other words, a bare "to" is too often an infinitive or a change of voice.
    if any(old or a.content == b.content for old, _ in swaps):
        return True
    if moves - {("", "")} == {("from", "from"), ("to", "to")}:
        return False
    return (
        _words_exchanged(first, second)
        or _phrases_exchanged(first, second)
        or _words_exchanged(_with_whole_names(a), _with_whole_names(b))
    )


def identifiers_moved(a: Wording, b: Wording) -> bool:
    """Both have the same identifiers, but not beside the same words."""
    first, second = ([(t.kind, t.word) for t in w.tokens if is_identifier(t)] for w in (a, b))
    if len(set(first)) < 2 or a.words == b.words:
        return False
    if _are_compared(a) and _are_compared(b):
        return False
    ours, theirs = _anchors(a), _anchors(b)
    shared = ours.keys() & theirs.keys()
    if any(ours[anchor].isdisjoint(theirs[anchor]) for anchor in shared):
        return True
    # Two values of a kind may change places only if a word goes along with one of them.
    anchored = {value for key in shared if len(ours[key] | theirs[key]) == 1 for value in ours[key]}
    loose, other_loose = (
        sorted((label for label in labels if label[1] not in anchored), key=lambda label: label[0])
        for labels in (first, second)
    )
    return list(dict.fromkeys(loose)) != list(dict.fromkeys(other_loose))


def _directions(stems: list[str]) -> dict[str, str]:
    """For each word that occurs once, the "from", "to" or "than" that governs it, or ""."""
    found: dict[str, list[str]] = defaultdict(list)
    direction = ""
    for word in stems:
        if word in FUNCTION_WORDS:
            direction = _DIRECTIONS.get(word, "")
        else:
            found[word].append(direction)
    return {word: directions[0] for word, directions in found.items() if len(directions) == 1}


def _without_determiners(wording: Wording) -> list[Token]:
    return [token for token in wording.tokens if token.word not in DETERMINERS]


def _stems(wording: Wording) -> list[str]:
    words = (token.word for token in _without_determiners(wording))
    return [word if word in FUNCTION_WORDS else stem(word) for word in words]


def _with_whole_names(wording: Wording) -> list[str]:
    """The words, with each run of capitalised ones as one: "New York" can then swap with "Oslo"."""
    words: list[str] = []
    tokens = _without_determiners(wording)
    for is_name, run in itertools.groupby(tokens, lambda t: is_content(t) and t.written.istitle()):
        parts = [token.word for token in run]
        words += [" ".join(parts)] if is_name else parts
    return words


def _words_exchanged(ours: list[str], theirs: list[str]) -> bool:
    """Whether two words have taken each other's place, whatever else was reworded."""
    replaced = {
        (ours[edit.src_pos], theirs[edit.dest_pos]): edit.src_pos
        for edit in Levenshtein.editops(ours, theirs)
        if edit.tag == "replace"
    }
    for (old, new), start in replaced.items():
        link = ours[start + 1 : replaced.get((new, old), 0)]
        if len(link) > 1 and not _joins_a_list(link) and FUNCTION_WORDS.isdisjoint((old, new)):
            return 2 * Levenshtein.distance(ours, theirs) <= len(ours)
    return False


def _joins_a_list(link: list[str]) -> bool:
    """As in "tea, milk and juice", but not in "tea for Ann and juice for Bo"."""
    if CONJUNCTIONS.isdisjoint(link) or len(link) > _LONGEST_PHRASE:
        return False
    return len({word in FUNCTION_WORDS for word in link if word not in CONJUNCTIONS}) < 2


def _phrases_exchanged(ours: list[str], theirs: list[str]) -> bool:
    """Whether "... X link Y ..." has become "... Y link X ...", where the link is not "and"."""
    if len(ours) != len(theirs):
        return False
    changed = [at for at, word in enumerate(ours) if word != theirs[at]]
    if not changed or sorted(ours) != sorted(theirs):
        return False
    old, new = (words[changed[0] : changed[-1] + 1] for words in (ours, theirs))
    for left, right in itertools.product(range(1, _LONGEST_PHRASE + 1), repeat=2):
        first, link, second = old[:left], old[left:-right], old[-right:]
        if link and new == second + link + first and CONJUNCTIONS.isdisjoint(link):
            return FUNCTION_WORDS.isdisjoint(first + second)
    return False


def _are_compared(wording: Wording) -> bool:
    """Two identifiers in "401 vs 403" or "the difference between 401 and 403"."""
    places = [at for at, token in enumerate(wording.tokens) if is_identifier(token)]
    link = wording.words[places[0] + 1 : places[-1]] if len(places) == 2 else ()
    return link == ("or",) or (
        len(link) == 1 and link[0] in CONJUNCTIONS and not _MUTUAL.isdisjoint(wording.words)
    )


def _anchors(wording: Wording) -> dict[_Anchor, set[str]]:
    """The identifiers just before or after each word, and those that each preposition governs."""
    tokens = _without_determiners(wording)
    anchors: dict[_Anchor, set[str]] = defaultdict(set)
    preposition = None
    for before, after in itertools.pairwise(tokens):
        if before.word in FUNCTION_WORDS and before.word not in CONJUNCTIONS:
            preposition = before.word if before.word in PREPOSITIONS else None
        if is_identifier(before) and after.word not in FUNCTION_WORDS:
            anchors["before", stem(after.word), before.kind].add(before.word)
        if is_identifier(after) and before.word not in FUNCTION_WORDS:
            anchors["after", stem(before.word), after.kind].add(after.word)
        if is_identifier(after) and preposition:
            anchors["under", _DIRECTIONS.get(preposition, preposition), after.kind].add(after.word)
    return anchors
