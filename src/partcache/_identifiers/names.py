"""Addresses, paths, ids and names from code: strings that mean nothing but themselves."""

import re

from partcache._identifiers.context import FUNCTION_WORDS, NUMBERED_THINGS, words
from partcache._identifiers.span import Span, idiom

# The look-behinds try each run of characters once, from its start, which keeps time linear.
_URL = re.compile(r"(?ai:[a-z][a-z0-9]{1,15}://|www\.)[^\s<>\"“”`\0]++")
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]++@\w[\w.-]*+")
_PATH = re.compile(r"(?<![\w./\\~-])(?:[A-Za-z]:)?[\w.~-]*+[/\\][\w./\\~*-]++")
_PATH_TAIL = re.compile(r"[\w./\\~*%?=&#@:+-]*+")
_ROOTED = re.compile(r"(?:~|\.\.?|[A-Za-z]:)?/[^\d/]|.*\\")
_HOST_END = re.compile(r"(?<![:/])[/?#]|$")
_COMPOUND = re.compile(r"(?<!\w)(?<!\w[.-])\w++(?:(?:[.-]|::)\w++){1,32}")
_WORD = re.compile(r"\w++")
_EXTENSION = re.compile(r"\w\.([^\W\d]\w*+)$")
_ABBREVIATION = re.compile(r"(?i)(?:[a-z]\.)++[a-z]|ph\.d(?:\.s)?|[bm]\.sc")
_TITLED = re.compile(r"(?i)(?:no|nr|mrs?|ms|dr|st|vs|rs|approx)\.")
_CAMEL_CASE = re.compile(
    r"[a-z]{2,}+(?!OS$|I$)[A-Z]|[A-Z]++[a-z]++[A-Z]++[a-z]++[A-Z]|[A-Z]\w+(?:Error|Exception)$"
)
_CALL = re.compile(r"\((?!e?s\))(?! ?[A-Za-z]++ [A-Za-z])")
_LANGUAGE = re.compile(r"(?i)[cg]\+\+|[a-g]#(?!\w)")
_PREFIXED = re.compile(r"(?<![\w.$@#-])(?:--?|[.$@#])([^\W\d][\w-]*+(?:\.\w++){0,8})")
_LETTER_DIGIT_HYPHEN = re.compile(r"(?<=[^\W\d])-(?=\d)|(?<=\d)-(?=[^\W\d])")
_HEX_GROUPS = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")

_SENTENCE_PUNCTUATION = ".,;:!?'’"
_FOLDERS = words("app bin docs etc feature home lib origin src test tests tmp upstream usr var")
_DOMAIN_ENDINGS = words("ai au ca co com de edu eu fr gov io net org uk")
_PRODUCTS = words("angular.js express.js next.js node.js nuxt.js react.js vue.js 2fa")
_BEFORE_A_NUMBER = NUMBERED_THINGS | words("mid over post pre under")


def read_address(text: str, start: int) -> list[Span]:
    """Read a URL, an e-mail address or a path."""
    if found := _URL.match(text, start):
        return [_url(start, _trim(found[0]))]
    if found := _EMAIL.match(text, start):
        address = _trim(found[0])
        return [Span(start, start + len(address), "email", address.lower())]
    if found := _PATH.match(text, start):
        path = _trim(found[0])
        first = path.partition("/")[0]
        is_url = "." in first and first.rpartition(".")[2].lower() in _DOMAIN_ENDINGS
        nested = path.count("/") > 1 and path[0].isalpha()
        if is_url or nested or first in _FOLDERS or _ROOTED.match(path) or _extension(path):
            tail = _PATH_TAIL.match(text, found.end())
            path = _trim(found[0] + (tail[0] if tail else ""))
            return [_url(start, path) if is_url else Span(start, start + len(path), "path", path)]
    return []


def read_prefixed(text: str, start: int) -> list[Span]:
    """Read a --flag, .dotfile, $VARIABLE, @handle or #channel."""
    found = _PREFIXED.match(text, start)
    if not found:
        return []
    name, sign = found[0], text[start]
    if sign in ".-" and name[1] != "-" and len(name) > 2 and found[1].lower() in FUNCTION_WORDS:
        return []
    if sign == "#" and _has_digit(name):
        return [Span(start, found.end(), "id", _canonical_id(found[1]))]
    folds = sign in "@#" or name.lower() == ".net"
    return [Span(start, found.end(), "code", name.lower() if folds else name)]


def read_whole_name(text: str, start: int) -> list[Span]:
    """Read a UUID, file name, host or dotted name, even if it starts like a number or a date."""
    if found := _HEX_GROUPS.match(text, start):
        return [Span(start, found.end(), "id", found[0].lower())]
    found = _COMPOUND.match(text, start)
    if not found:
        return []
    name, end = found[0], found.end()
    if name.lower() in _PRODUCTS:
        return idiom(start, end)
    extension = _extension(name)
    if "::" not in name and (not extension or _TITLED.match(name)):
        return []
    if extension.lower() in _DOMAIN_ENDINGS:
        return [_url(start, name)]
    if _ABBREVIATION.fullmatch(name) and (extension not in "ch" or name.count(".") > 1):
        return idiom(start, end)
    return [Span(start, end, "code", name)]


def read_name(text: str, start: int) -> list[Span]:
    """Read an id (letters with digits), a snake_case or camelCase name, a call, C++ or C#."""
    if found := _LANGUAGE.match(text, start):
        return [Span(start, found.end(), "code", found[0].upper())]
    found = _COMPOUND.match(text, start)
    if not found or not _is_compound_id(found[0]):
        found = _WORD.match(text, start)
    if not found:
        return []
    name, end = found[0], found.end()
    if name.lower() in _PRODUCTS:
        return idiom(start, end)
    if "_" in name and name.strip("_"):
        return [Span(start, end, "code", name)]
    label = name.rstrip("0123456789")
    if label != name and label.lower() in NUMBERED_THINGS:
        return [Span(start + len(label), end, "number", name[len(label) :])]
    if _has_digit(name):
        return [Span(start, end, "id", _canonical_id(name))]
    if _CAMEL_CASE.match(name) or _CALL.match(text, end):
        return [Span(start, end, "code", name)]
    return []


def _is_compound_id(name: str) -> bool:
    first = name.replace(".", "-").partition("-")[0]
    if first.lower() in _BEFORE_A_NUMBER or _TITLED.match(name):
        return False
    runs_on = "." in name and name.rpartition(".")[2].lower() in FUNCTION_WORDS
    return _has_digit(name) and not runs_on


def _canonical_id(name: str) -> str:
    """Fold case as people do in UA915 or iPhone15, but not in a token such as aB3xK9q."""
    name = _LETTER_DIGIT_HYPHEN.sub("", name)
    stem = name.rstrip("0123456789.")
    is_token = _has_digit(stem) and len(name) > 5 and not name[1:].islower()
    return name if is_token else name.upper()


def _has_digit(name: str) -> bool:
    return not name.isalpha() and any(map(str.isnumeric, name))


def _extension(name: str) -> str:
    """What follows the last dot, unless that is a sentence that lacks its space ("late.Why")."""
    found = _EXTENSION.search(name)
    if not found or (found[1].lower() in FUNCTION_WORDS and name.count(".") == 1):
        return ""
    return found[1]


def _trim(address: str) -> str:
    """Leave out the punctuation of the sentence around an address."""
    brackets = "".join(close for open_, close in ("()", "[]", "{}") if open_ not in address)
    return address.rstrip(_SENTENCE_PUNCTUATION + brackets) or address


def _url(start: int, url: str) -> Span:
    host_end = next(_HOST_END.finditer(url)).start()
    rest = url[host_end:]
    value = url[:host_end].lower() + ("" if rest == "/" else rest)
    return Span(start, start + len(url), "url", value)
