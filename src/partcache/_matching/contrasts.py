"""Rules on what is said: negation, opposites, the question word and the form of the answer."""

import re

from partcache._matching.english import NEGATIONS, stem
from partcache._matching.wording import Wording

# Each line lists alternatives; "|" joins the words of one alternative.
_ALTERNATIVES = """
before|prior|earlier after|later during
since until|till
first|earliest last|latest|final
next|upcoming last|previous
minimum|min|lowest|smallest|fewest maximum|max|highest|largest|biggest|greatest average|mean median
most least|fewest
more|greater|higher|larger|bigger|above less|fewer|lower|smaller|below
oldest newest|youngest
older newer|younger
longest shortest
best worst
ascending|increasing descending|decreasing
increase|raise decrease|reduce
enable|activate disable|deactivate
allow|permit forbid|prohibit|ban|block|deny
accept|approve reject|decline|deny
add remove|delete
buy|purchase sell
borrow lend
deposit withdraw|withdrawal
credit debit
gross net
arrive|arrival depart|departure
push pull
win|won|winner lose|lost|loser
inside|indoor outside|outdoor
left right
front back|rear
north|northern south|southern east|eastern west|western
morning afternoon evening|night
spring summer autumn|fall winter
weekday weekend
hourly daily weekly monthly quarterly yearly|annual|annually
breakfast lunch dinner
male|man|men|boy female|woman|women|girl
he|him|his she|her
mother|mom|mum father|dad son daughter brother sister wife husband
employer employee
landlord tenant
domestic international
public private
mandatory|required|compulsory optional
red orange yellow green blue purple pink brown black white grey|gray silver gold
typical atypical
symmetric asymmetric
sync|synchronous|synchronously async|asynchronous|asynchronously
resign re-sign
recover re-cover
release re-lease
"""
_MEANINGS: dict[str, list[tuple[int, int]]] = {}
for _line, _alternatives in enumerate(_ALTERNATIVES.strip().splitlines()):
    for _meaning, _words in enumerate(_alternatives.split()):
        for _word in _words.split("|"):
            _MEANINGS.setdefault(stem(_word), []).append((_line, _meaning))

_CLAUSE_WORDS = 7
_NEGATING_PREFIXES = ("un", "non", "dis", "de", "in", "im", "ir", "il", "anti", "mis")
_OPPOSED_PREFIXES = re.findall(
    r"(\w+)/(\w+)",
    "over/under up/down in/out on/off im/ex in/ex in/de en/de en/dis hyper/hypo pre/post"
    " inter/intra inter/extra micro/macro sub/super imm/em ab/ad",
)
_QUESTION = re.compile(r"(?:when|where|who|why|how (?:much|long|often|old))\b")
_WHETHER = {f"{verb} {who}" for verb in ("can", "may", "should", "must") for who in ("i", "we")}
_DURATION = re.compile(r"^how (?:long|much (?:time|longer))")
_WHOSE = re.compile(r"(?:what|who) (?:is|are) (?:an?|(my|our|your))\b")
_FORMS = {
    "table": "as a table|in table form|tabular",
    "brief": "briefly|concisely|in short|in brief|tl dr|keep it short|be brief|short answer",
    "long": r"in (?:\w+ )?detail|in depth|at length",
    "sentence": "(?:in a|single|1) sentence",
    "paragraph": "(?:a|single|1) paragraph",
    "simple": "eli5|(?:simple|plain|layman) (?:terms|words|language)",
    "numbered": "numbered list",
} | {name: name for name in ("bullet", "json", "yaml", "xml", "csv", "markdown", "haiku", "sonnet")}
_FORM = re.compile(rf"\b(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _FORMS.items())})")


def negation_differs(a: Wording, b: Wording) -> bool:
    """One is negated, and no other word could make up for it as "forgot" does for "not know"."""
    plain, negated = sorted((a, b), key=_negations)
    return _negations(plain) != _negations(negated) and plain.content <= negated.content


def says_the_opposite(a: Wording, b: Wording) -> bool:
    ours, theirs = set(map(stem, a.words)), set(map(stem, b.words))
    if _negations(a) == _negations(b) and (
        _has_opposite_form(ours - theirs, theirs - ours)
        or _has_opposite_form(theirs - ours, ours - theirs)
    ):
        return True
    first, second = _meanings(ours), _meanings(theirs)
    return not {line for line, _ in first - second}.isdisjoint(line for line, _ in second - first)


def question_differs(a: Wording, b: Wording) -> bool:
    """When against why, "can I cancel" against "cancel", "what is a PIN" against "my PIN"."""
    if _asks_whether_to_do(a, b) or _asks_whether_to_do(b, a):
        return True
    texts = " ".join(a.words[:3]), " ".join(b.words[:3])
    first, second = (_QUESTION.match(_DURATION.sub("when", text)) for text in texts)
    if first and second:
        return first[0] != second[0]
    first, second = map(_WHOSE.match, texts)
    return bool(first and second and first[1] != second[1] and a.content == b.content)


def form_differs(a: Wording, b: Wording) -> bool:
    first, second = ({m.lastgroup for m in _FORM.finditer(" ".join(w.words))} for w in (a, b))
    return first != second


def adds_a_clause(a: Wording, b: Wording) -> bool:
    """One holds all of the other, word for word, and says more than a polite opening would."""
    short, long = sorted((a, b), key=lambda wording: len(wording.words))
    if not short.words or len(long.words) - len(short.words) < _CLAUSE_WORDS:
        return False
    return f" {' '.join(short.words)} " in f" {' '.join(long.words)} "


def _asks_whether_to_do(question: Wording, command: Wording) -> bool:
    opening = " ".join(question.words[:2])
    return opening in _WHETHER and question.words[2:] == command.words


def _negations(wording: Wording) -> int:
    words = wording.words[:-2] if wording.words[-2:] == ("or", "not") else wording.words
    return sum(word in NEGATIONS for word in words)


def _meanings(stems: set[str]) -> set[tuple[int, int]]:
    return {meaning for word in stems & _MEANINGS.keys() for meaning in _MEANINGS[word]}


def _has_opposite_form(ours: set[str], theirs: set[str]) -> bool:
    for word in ours:
        if len(word) > 3 and any(prefix + word in theirs for prefix in _NEGATING_PREFIXES):
            return True
        for prefix, opposite in _OPPOSED_PREFIXES:
            rest = word.removeprefix(prefix)
            if rest != word and len(rest) > 2 and opposite + rest in theirs:
                return True
    return False
