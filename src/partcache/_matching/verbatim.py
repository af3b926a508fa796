"""Recognises code and text to be worked on, which must be equal rather than similar."""

import re

_VERBS = r"(?:translate|correct|proofread|fix the grammar|count the|rewrite|reverse|encode)"
_PAYLOAD = re.compile(rf"```|:\n[ \t]+\S|\b{_VERBS}\b[^:\n]{{0,60}}:", re.IGNORECASE)
_TASK = re.compile(rf"\b{_VERBS}\b.{{0,30}}\b(?:user's|following|input|text)\b", re.IGNORECASE)


def is_verbatim(text: str) -> bool:
    """Whether the text holds code or text to be worked on, so that its spacing matters."""
    return _PAYLOAD.search(text) is not None


def works_on_input(instructions: str) -> bool:
    """Whether the instructions make the user's next message a text to be worked on."""
    return _TASK.search(instructions) is not None
