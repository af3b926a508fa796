"""Removes what never changes a question's answer."""

import re

_COURTESY = re.compile(r"^(?:hi|hello|hey)\b[ ,!.]*|\b(?:thanks|thank you)[.!]*$", re.IGNORECASE)


def search_text(question: str) -> str:
    """The question without greetings and thanks."""
    return _COURTESY.sub("", question).strip() or question
