"""Recognises code and text to be worked on, which must be equal rather than similar."""

import re
from functools import lru_cache

from partcache._matching.english import AUXILIARIES, QUESTION_WORDS
from partcache._matching.wording import Wording

_CODE = re.compile(
    r"""```|~~~
    |^[ \t]*+(?:(?:def|class|if|elif|else|for|while|try|except|finally|with|async|match|case)\b
                [^\n]{0,200}:[ \t]*(?:\#.*)?\r?$
        |(?:import\ [\w.]+|from\ [\w.]+\ import\ .+|\#include.+|\#!/.+|end|fi|done|pass|return)\r?$
        |[\w.\[\]]++[ \t]*+[-+*/:]?=[ \t]*+\S
        |[\w.]++\(.*\);?[ \t]*\r?$
        |</?[a-z][^>\n]{0,200}>[ \t]*\r?\n[ \t]+<
        |[a-z_][\w.-]*+:[^\n]{0,200}\r?\n[ \t]++(?:-\ |[\w.-]++:(?:\s|$))
        |[\w.-]++:[^\n]{0,200}\r?\n\t)
    |^[ \t]++(?:[-*]\ |return\b|\|\ )
    |(?:\{|\);|^[ \t]*+\})[ \t]*+\r?$""",
    re.MULTILINE | re.VERBOSE,
)
_FENCED = re.compile(r"```.*```", re.DOTALL)
_INLINE_CODE = re.compile(r"(?<=[^\W\d])\((?!s\))[^\n]+\)|[\[{][^\n]*[\]}]|\bSELECT\b.+\bFROM\b.+")

# Verbs that only ever take a text, and verbs that do so when one is pointed at.
TEXT_VERBS = (
    r"translate|transliterate|proof-?read|paraphrase|rephrase|reword|re-?write|spell(?:-?check)?"
    r"|capitali[sz]e|(?:upper|lower)-?case|punctuate|alphabeti[sz]e|conjugate|plurali[sz]e"
    r"|unscramble|tokeni[sz]e|transcribe|slugify|anonymi[sz]e|redact|echo"
)
POINTING_VERBS = (
    r"correct|fix|edit|improve|polish|simplify|shorten|expand|summari[sz]e|count|sort|reverse"
    r"|encode|decode|encrypt|decrypt|hash|convert|format|reformat|extract|classify|label|parse"
    r"|evaluate|run|execute|repeat|complete|continue|split|dedupe|deduplicate|analy[sz]e|grade"
)
_PIECES = r"words?|letters?|characters?|chars|syllables?|vowels?|consonants?|spaces|[a-z]'s"
TEXT_NOUNS = r"text|sentences?|strings?|phrases?|words?|paragraphs?|passages?|snippets?|code"
FAULTS = r"grammar|spelling|punctuation|typos?|spacing|whitespace|capitali[sz]ation"
_LANGUAGES = (
    r"english|spanish|french|german|italian|portuguese|dutch|swedish|polish|russian|ukrainian|greek"
    r"|turkish|arabic|hebrew|hindi|chinese|mandarin|japanese|korean|vietnamese|thai|latin"
)
_ENCODINGS = (
    r"base-?\d|hex|morse|binary|rot-?\d|braille|pig\ latin|(?:upper|lower|camel|snake)\ ?case"
)
_COMMAND = (
    r"(?:^|(?<=[.!?:,\n-])\s|\b(?:please|pls|you|to you|me|and|then|just|now) )"
    r"(?<!\bdo you )(?<!\bhow can you )"
)
_TASK = re.compile(
    rf"""(?-x:{_COMMAND})(?:
        (?:{TEXT_VERBS})\b(?!\ an?\b)
        |(?:{POINTING_VERBS})\ (?:\w+\ ){{0,3}}?
         (?:the\ following|(?:this|these|that)\ (?:{TEXT_NOUNS}))\b
        |(?:correct|fix|sort|reverse|repeat|summari[sz]e)\ (?:this|these|after\ me)\b
        |(?:reverse|encode|decode|hash|repeat|correct|split)\ the\ (?:{TEXT_NOUNS})\b
        |(?:base64|url|rot13|hex)[\ -](?:en|de)code\b(?!\ an?\b)
        |(?:(?:en|de)code|convert|turn|put|write)\ (?!an?\b).{{1,200}}
         \ (?:in|into|to|as|from|with)\ (?:{_ENCODINGS})
        |make\ (?:this|it)\ (?:more|less|sound|shorter|longer|simpler|clearer|friendlier)\b
        |(?:correct|fix|check)\ (?:\w+\ ){{0,2}}(?:{FAULTS})\b
        |count\ (?:the\ )?(?:number\ of\ )?(?:{_PIECES})\b
        |say\ (?!i\b|we\b|my\b|an?\b|that\b))
    |\bhow\ (?:do\ (?:you|i)|to|would\ (?:you|i))\ (?:say|spell|pronounce)\b
    |^(?!(?:is|are|do|does|can|could|i|how|where|which|explain|write|describe|give|tell|show|list)\b)
     [^.?!]{{1,60}}\ in\ (?:{_LANGUAGES})\W*$
    |\b(?:{_LANGUAGES})\ (?:word\ |translation\ )?(?:for|of)\ (?!beginners|kids|children)
    |\b(?:is|does)\ (?:this|the\ following)\ (?:sentence|phrase|paragraph|text|word|wording)\b
    |\bacronym\ (?:from|for|out\ of)\b
    |\ba\ (?:real\ )?word\?|\bwhich\ is\ (?:correct|right)\b|\bspelling\ of\b
    |\bhow\ many\ (?:times\ does\ the\ )?(?:{_PIECES})\ (?!can|may|should|do\ )
    |\b(?:rhymes?\ with|anagrams?\ (?:of|for)|(?:syn|ant)onyms?\ (?:of|for)|another\ word\ for
        |(?:plural|past\ tense|md5|sha-?\d+|base64|crc32)(?:\ hash)?\ of
        |grammatically|a\ palindrome\?
        |spel(?:t|led)\ (?:correctly|right|backwards)|(?:word|character)\ count\ of)""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAD_IN = re.compile(
    r"(?P<head>[^\n]{1,160}?)(?::[ \t]*\r?\n|: |\r?\n)(?P<tail>.*\S.*)", re.DOTALL
)
_ANNOUNCES_TEXT = re.compile(
    rf"^(?:(?:please|can you|could you) )?(?:{POINTING_VERBS}|make|turn|put|remove|replace)\b"
    rf"|\b(?:the following|(?:this|these) (?:{TEXT_NOUNS})|{FAULTS}|sentiment|output)\b",
    re.IGNORECASE,
)
_ANNOUNCES_QUESTION = re.compile(
    r"\b(?:q|question|query|context|user|customer|help|problem|issue)$", re.IGNORECASE
)
_ONLY_A_QUOTATION = re.compile(  # which the key and the identifiers already hold to the letter
    r""" ?(?:(?:the|word|phrase|text|string|are|there|in) )*(?:"[^"]+"|“[^“”]+”|'[^']+')"""
    r"(?: (?:from|to|into|in) \w+)*[.?!]?"
)
_FRAMING = re.compile(r"^(?:please |c(?:an|ould) you )+", re.IGNORECASE)
_MENTIONED_WORD = re.compile(
    r"\b(?:what does(?= \w+ mean)|(?:define|meaning of|definition of)(?= \w+\W*$)"
    r"|the (?:word|term)|named|(?:user ?name|name|handle) is) (\w+)",
    re.IGNORECASE,
)
_DICTATED = re.compile(
    r"""(?:(?:write|send|create|print|post|add|make|draft|put|set|leave|start|open|save)\b.*?
        \b(?:saying|(?:that|which)\ (?:says|reads)|called|named|(?:en)?titled|labell?ed
            |the\ (?:message|text|words|subject|title|caption))
    |(?:rename|retitle)\b.*?\b(?:to|as)
    |(?:tag|label)\b.*?\bas
    |(?:reply|respond|engrave|sign)\b.*?\bwith
    |text(?=\ (?:my|him|her|them)\b)
    )\ (.*\w)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_verbatim(text: str) -> bool:
    """Whether the text holds code or text to be worked on, so that its spacing matters."""
    return _material(text) is not None


def material_differs(a: Wording, b: Wording) -> bool:
    if _material(a.original) != _material(b.original):
        return True
    for extract in (_text_after_colon, _mentioned_word, _dictated_text):
        if (first := extract(a.text)) and (second := extract(b.text)) and first != second:
            return True
    return False


@lru_cache(maxsize=512)
def _material(text: str) -> tuple[str, ...] | None:
    """The parts of a prompt that may not be reworded; all of it where their limits are unclear."""
    if _CODE.search(text):
        fenced = _FENCED.search(text)
        around = _FENCED.sub("", text)
        return (fenced[0],) if fenced and not is_verbatim(around) else (text,)
    lead_in = _LEAD_IN.match(text)
    if lead_in and not _ANNOUNCES_QUESTION.search(head := lead_in["head"]):
        # A bare line break may be a wrapped line, so it takes more to make it a border.
        has_colon = text.startswith(":", len(head))
        if has_colon and (_TASK.search(head) or _ANNOUNCES_TEXT.search(head)):
            return (lead_in["tail"],)
    task = _TASK.search(" ".join(text.split())) or ("\n" in text and _TASK.search(text))
    if task and not _ONLY_A_QUOTATION.fullmatch(task.string, task.end()):
        bare = _FRAMING.sub("", text)
        return (bare[:1].lower() + bare[1:],)
    return tuple(_INLINE_CODE.findall(text)) or None


def _text_after_colon(text: str) -> str | None:
    """What follows "Any instruction:", unless that is the question itself."""
    lead_in = _LEAD_IN.match(text)
    if lead_in is None or "\n" in text or _ANNOUNCES_QUESTION.search(lead_in["head"]):
        return None
    tail = lead_in["tail"]
    opening = tail.split(maxsplit=1)[0].lower()
    return None if opening in QUESTION_WORDS or opening in AUXILIARIES else tail


def _mentioned_word(text: str) -> str | None:
    """A word that is talked about rather than used, so that no synonym or correction will do."""
    term = _MENTIONED_WORD.search(text)
    return term[1].lower() if term else None


def _dictated_text(text: str) -> str | None:
    """The words that a command wants written somewhere, as in "print a sign that says ..."."""
    dictated = _DICTATED.match(_FRAMING.sub("", text))
    return dictated[1].lower() if dictated else None
