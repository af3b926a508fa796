"""Numbers written in English words."""

from typing import NamedTuple

from partcache._identifiers.context import next_word


def _numbered(listing: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(listing.split())}


_CARDINALS = _numbered(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""",
    0,
) | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_ORDINALS = _numbered(
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""",
    1,
) | _numbered(
    "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth", 20, 10
)
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}
_SMALL = _CARDINALS | _ORDINALS
NUMERAL_WORDS = frozenset(_SMALL) | frozenset(SCALES)
DENOMINATORS = {"half": 2, "halves": 2, "quarters": 4} | {
    word + plural: value for word, value in _ORDINALS.items() if value > 2 for plural in ("", "s")
}
# I, V and X are left out: alone they are far more often a pronoun or a letter.
ROMAN = {
    numeral: value
    for numeral, value in _numbered(
        "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix", 2
    ).items()
    if len(numeral) > 1
}
_LONGEST = 24


class Numeral(NamedTuple):
    """A whole number read from words, and where its last word ends."""

    value: int
    end: int
    is_ordinal: bool


def read_numeral(text: str, word: str, end: int) -> Numeral:
    """Read on from `word`, one of `NUMERAL_WORDS`, which ends at `end`."""
    total, group = 0, _SMALL.get(word, SCALES.get(word, 0))
    if group >= 1000:
        total, group = group, 0
    for _ in range(_LONGEST):
        if word in _ORDINALS:
            break
        following, following_end = next_word(text, end)
        if following == "and" and word in SCALES:
            following, following_end = next_word(text, following_end)
            if following in SCALES or _starts_another_number(text, following_end, word):
                break
        if following in SCALES:
            scale = SCALES[following]
            if scale < 1000:
                group *= scale
            elif total > scale:
                total, group = total + group * scale, 0
            else:
                total, group = (total + group) * scale, 0
        elif _continues(word, following):
            group += _SMALL[following]
        else:
            break
        word, end = following, following_end
    return Numeral(total + group, end, word in _ORDINALS)


def _continues(word: str, following: str) -> bool:
    """Whether two words belong to one number: "twenty one" does, "one twenty" does not."""
    if following not in _SMALL:
        return False
    return word in SCALES or (_SMALL[word] >= 20 and 0 < _SMALL[following] < 10)


def _starts_another_number(text: str, position: int, scale: str) -> bool:
    """Whether this is "between one hundred and two hundred", not "one hundred and two"."""
    return SCALES.get(next_word(text, position)[0]) == SCALES[scale]
