"""Reads a question as tokens, without what never changes its answer."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from partcache._identifiers import find_spans
from partcache._matching.english import CONTRACTIONS, FUNCTION_WORDS, stem

_ADDRESSEE = r"(?: (?:there|team|all|everyone|folks|guys|support|again))?"
_GREETING = re.compile(
    rf"""(?:(?:hi|hiya|hello|hey|greetings|good\ (?:morning|afternoon|evening|day)|morning
            |excuse\ me|sorry|thanks|thank\ you|ok|okay|quick\ question|dear\ (?:team|support))
          (?-x:{_ADDRESSEE})\ ?[,.!:;\N{{EM DASH}}-]++\s+
        |(?:hi|hiya|hello|hey|good\ (?:morning|afternoon|evening))(?-x:{_ADDRESSEE})\s+
         (?=(?:how|wh\w+|can|could|do|does|is|are|i|my|please)\b)
        |(?:i\ was\ wondering\ if\ you\ could|(?:can|could)\ you(?:\ please)?)\ tell\ me,?\s+
         (?=(?:how|wh\w+)\b(?<!whether))
        |(?:please|pls|plz|kindly),?\s+)+""",
    re.IGNORECASE | re.VERBOSE,
)
_THANKS = re.compile(
    r"""(?:(?<=[,.!?])\s+(?:many\ )?(?:thanks|thank\ you|cheers|much\ appreciated|ty|tia)
           (?:\ (?:a\ lot|(?:so|very)\ much|in\ advance|for\ (?:your|the|any)\ help))*
        |(?<!\bsay)(?<!\bword)(?<!\bto)(?<!\bof)(?<!\bfor)(?<!\bgive)\s(?:please|pls|plz|thx|thanks)
        )[\s.!?]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_THANKS = 60
_TOKEN = re.compile(
    r"""(?P<word>(?:[Rr]e-)?[^\W_]+(?:['’][^\W\d_]+)*)
    |(?<!\S)[:;]-?[()](?!\S)
    |(?:(?<=\b[Nn]o)|(?<=n['’]t)),  # "No, cancel it" is not "No cancel it"
    |[^\s.,!?;:'’"“”‘…—–-]""",
    re.VERBOSE,
)
_NUMBER_SIGN = re.compile(r"(?<=[^\W\d_] )#(?=\d+\b)")  # "order #4411"
_SENTENCE_BREAK = re.compile(r"[.!?:\n]")


class Token(NamedTuple):
    start: int
    end: int
    written: str
    word: str
    """Lower case, with a contraction spelt out; for an identifier, its value."""
    kind: str
    """"word", "symbol", or the kind of identifier."""
    opens_sentence: bool


@dataclass(frozen=True, slots=True)
class Wording:
    original: str
    text: str
    """Without greetings and thanks. The tokens point into this."""
    tokens: tuple[Token, ...]
    words: tuple[str, ...]
    content: frozenset[str]
    """The stems of the words that are not mere grammar."""


def search_text(question: str) -> str:
    """The question without greetings and thanks, and in lower case if it was all capitals."""
    text = question.strip()
    if greeting := _GREETING.match(text):
        text = text[greeting.end() :]
    for _ in range(2):  # "..., please. Thanks!"
        if thanks := _THANKS.search(text, max(0, len(text) - _LONGEST_THANKS)):
            text = text[: thanks.start()].rstrip(", ")
    if text.isupper() and text.count(" ") > 1:
        text = text.lower()
    return text or question


@lru_cache(maxsize=512)  # a question meets several candidates, and a popular entry many questions
def read(question: str) -> Wording:
    text = _NUMBER_SIGN.sub("", unicodedata.normalize("NFC", search_text(question)))
    tokens: list[Token] = []
    position = 0
    for span in find_spans(text):
        _add_words(text, position, span.start, tokens)
        written = text[span.start : span.end]
        tokens.append(Token(span.start, span.end, written, span.value, span.kind, False))
        position = span.end
    _add_words(text, position, len(text), tokens)
    content = frozenset(stem(token.word) for token in tokens if is_content(token))
    return Wording(question, text, tuple(tokens), tuple(token.word for token in tokens), content)


def is_content(token: Token) -> bool:
    return token.kind == "word" and token.word not in FUNCTION_WORDS


def is_identifier(token: Token) -> bool:
    return token.kind not in ("word", "symbol")


def _add_words(text: str, start: int, end: int, tokens: list[Token]) -> None:
    for found in _TOKEN.finditer(text, start, end):
        written, (at, until) = found[0], found.span()
        opens = not tokens or (
            _SENTENCE_BREAK.search(text, tokens[-1].end, at) is not None
            and len(tokens[-1].written) > 2  # not "Dr." or an initial
        )
        if found.lastgroup or written == "&":
            for word in _spelt_out(written):
                tokens.append(Token(at, until, written, word, "word", opens))
        else:
            tokens.append(Token(at, until, written, written, "symbol", opens))


def _spelt_out(written: str) -> list[str]:
    word = written.lower().replace("’", "'")
    if written.isupper() and "'" not in word:  # IM and IVE are not contractions
        return [word]
    return CONTRACTIONS.get(word, word.removesuffix("'s").replace("'", "")).split()
