"""Recognises requests whose answer must differ every time."""

import re

from partcache._matching.wording import search_text

_SECRET = (
    r"(?:pass(?:word|phrase|code)|uuid|guid|ulid|nonce|otp|pin|salt|secret|token|seed phrase"
    r"|(?:api|secret|encryption|private|ssh|aes|license|licence) key|(?:one-time|verification) code"
    r"|unique id(?:entifier)?)(?:v?\d)?s?\b"
    r"(?! (?:reset|polic|manager|generator|field|hash|valid|strength|rule|require|limit|count))"
)
_REQUEST = re.compile(
    rf"""\b(?:generate|create|make(?:\ up)?|give|suggest|invent|produce|come\ up\ with|pick|choose)
        \ (?:(?!(?:for|about|of|to|on|with|my|the|that|and)\b)[\w-]+,?\ ){{0,6}}(?-x:{_SECRET})
    |(?:^|\b(?:need|want|like)\ )(?:an?\ |another\ )?(?:new|fresh|strong|secure)
        \ (?:[\w-]+\ ){{0,3}}(?-x:{_SECRET})
    |(?:^|\b(?:an?|some|another|\d+|two|three|four|five|ten|me|something|generate|pick)\ )random\b
        (?!\ (?:forest|variable|access|walk|sampl|effect|seed|charge|number\ generator))
    |\b(?:pick|choose|select|draw|assign|order|generate|split)\b[^.?!]{{0,80}}
        \b(?:at\ random|randomly)
    |\brandomly\ (?:pick|choose|select|draw|assign|order|generate|split)\b
    |^(?:please\ )?(?:shuffle|randomi[sz]e)\ (?!an?\b)
    |\b(?:roll|throw)\ (?:\w+\ ){{0,2}}(?:[\w-]+-sided\ )?(?:die|dice|\d*d\d+)\b
    |\b(?:flip|toss)\ (?:\w+\ ){{1,2}}coins?\b|^heads\ or\ tails|^(?:coin\ (?:flip|toss))\W*$
    |\b(?:pick|choose|think\ of)\ an?y?\ (?:number|card)\b|\bdraw\ a\ (?:tarot\ )?card\b""",
    re.VERBOSE,
)
_ABOUT_THE_METHOD = re.compile(
    r"(?:how|why|where|when|explain|what (?:is|are|does) an?|(?:can|should|do) (?:i|we)(?! (?:get"
    r"|have)))\b|.*\b(?:function|script|program|probability|odds|chances?"
    r"|(?:in|using) (?:python|java(?:script)?|bash|sql|go|rust|ruby|php|excel|node|c))\b"
)
_SENTENCE_END = re.compile(r"[.?!]\s|\n")
_CUES = (
    "pass", "uid", "ulid", "nonce", "otp", "pin", "salt", "secret", "token", "seed", "key", "code",
    "unique", "random", "shuffle", "roll", "throw", "coin", "tails", "number", "card",
)  # fmt: skip


def wants_fresh_value(question: str) -> bool:
    """Whether the question asks for a random or secret value, and not for how to make one."""
    text = question.lower()
    if not any(cue in text for cue in _CUES):
        return False
    sentences = (" ".join(search_text(part).split()) for part in _SENTENCE_END.split(text))
    return any(_REQUEST.search(part) and not _ABOUT_THE_METHOD.match(part) for part in sentences)
