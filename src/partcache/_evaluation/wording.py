"""How figures and reasons are worded, on the page and in the terminal."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_REASONS = {
    "no_candidate": "Nothing similar shared its partition and identifiers",
    "low_confidence": "The verifier was not sure enough",
    "identifiers": "A number, date or other identifier differed",
    "verbatim_text": "Quoted text or code differed",
    "text_to_work_on": "The prompt is text to work on, so its wording matters",
    "too_long": "The question is too long for the models",
    "other_language": "The question is not in English",
    "other_script": "The question is in a script that the models cannot read",
    "unknown_tokens": "The question has characters that the models cannot read",
    "no_question": "The last message is not a user's question",
    "negation": "One question was negated",
    "opposite": "The questions said opposite things",
    "name": "A name differed",
    "symbols": "A symbol differed",
    "letter_case": "Letter case changed the meaning",
    "question_word": "The question word differed",
    "answer_form": "Another form of answer was asked for",
    "identifier_order": "The identifiers came in another order",
    "swapped_roles": "Two things had swapped roles",
    "stale": "The match had just expired",
    "temperature": "The temperature is above max_temperature",
}


def reason_in_words(reason: str) -> str:
    return _REASONS.get(reason) or reason.replace("_", " ").capitalize()


def route_name(route: str) -> str:
    return route or "(no route)"


def look_alike_routes(routes: Iterable[str]) -> list[str]:
    """The cache tells "faq" from "FAQ", but in a file one of them is likely a slip."""
    spellings = defaultdict(list)
    for route in filter(None, routes):
        folded = unicodedata.normalize("NFKC", route).casefold()
        spellings[re.sub(r"\W", "", folded) or route].append(repr(route))
    return [
        f"The routes {' and '.join(alike)} look alike, but count separately."
        for alike in spellings.values()
        if len(alike) > 1
    ]


def share(count: int, total: int) -> str:
    """Never rounds a count down to nothing."""
    if count and count / total < 0.0005:
        return "<0.1%"
    return f"{count / total:.1%}" if total else "-"


def money(amount: float | None) -> str:
    """In the currency of the prices, which is not known."""
    if amount is None:
        return "-"
    return f"{amount:,.4f}" if 0 < amount < 1 else f"{amount:,.2f}"
