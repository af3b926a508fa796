"""Splits a request's messages into the question and everything that must be equal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from partcache._canonical import MAX_PROSE_CHARS, Flattener, tidied, trimmed
from partcache._errors import Uncacheable
from partcache._matching import works_on_input

_SYSTEM_ROLES = ("system", "developer")
_MESSAGE_NOISE = frozenset(
    {"id", "message_id", "request_id", "run_id", "cache_control"}
    | {"timestamp", "created", "created_at", "usage", "usage_metadata", "response_metadata"}
)
_CALL_REFERENCES = ("tool_call_id", "tool_use_id", "call_id")
# In other blocks an id may be the only thing that names a file or an item held by the provider.
_TOOL_CALL_TYPES = ("function", "function_call", "tool_call", "tool_use", "server_tool_use")
_NEARBY_CHARS = 200

Message = dict[str, Any]


@dataclass
class Conversation:
    system: list[Message]
    history: list[Message]
    """Every other message in order, with a gap where the question stood."""
    question: str
    around_question: tuple[str, str]
    ends_with_user: bool

    @cached_property
    def question_is_material(self) -> bool:
        """Whether the model was told to work on the user's text, so that its wording matters."""
        earlier = [message for message in self.history if message.get("role") == "user"]
        turns = [*self.system, *earlier[:1], *earlier[1:][-2:]]
        instructions = [text for message in turns for text in _texts(message)]
        return any(map(works_on_input, filter(None, [*instructions, *self.around_question])))

    def request_text(self) -> str:
        """What is asked for now: the question with the nearest words of its template."""
        if not self.question:
            closing = [*self.system, *self.history][-1]
            return "" if closing.get("role") == "tool" else _ends(" ".join(_texts(closing)))
        before, after = self.around_question
        nearby = (before[-_NEARBY_CHARS:], _ends(self.question), after[:_NEARBY_CHARS])
        return " ".join(filter(None, nearby))

    def user_text(self) -> str:
        """That, after the end of what the user said earlier."""
        turns = (message for message in self.history if message.get("role") == "user")
        earlier = "\n".join(_ends(text) for message in turns for text in _texts(message))
        return f"{_ends(earlier)}\n{self.request_text()}"

    def texts(self) -> list[str]:
        earlier = [text for message in (*self.system, *self.history) for text in _texts(message)]
        return [*earlier, *self.around_question, self.question]


def split(
    messages: str | Sequence[Mapping[str, Any]], marked: str | None, flattener: Flattener
) -> Conversation:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not messages:
        raise Uncacheable("empty_request")
    cleaner = _Cleaner(flattener)
    cleaned = [cleaner.message(message) for message in messages]
    ends_with_user = cleaned[-1].get("role") == "user" and not _holds_tool_result(cleaned[-1])
    text = _take_last_text(cleaned[-1]) if ends_with_user else ""
    before, question, after = _around(text, marked)
    for message in cleaned:
        if message.get("role") != "tool":
            message["content"] = [
                tidied(p) if isinstance(p, str) else p for p in message["content"]
            ]

    opening = next((i for i, m in enumerate(cleaned) if m.get("role") not in _SYSTEM_ROLES), 0)
    conversation = Conversation(
        system=cleaned[:opening],
        history=cleaned[opening:],
        question=tidied(question),
        around_question=(tidied(before), tidied(after)),
        ends_with_user=ends_with_user,
    )
    if conversation.question != question.strip() and conversation.question_is_material:
        conversation.question = trimmed(question)
    return conversation


class _Cleaner:
    """Drops what differs between equal conversations. Tool calls are numbered in order."""

    def __init__(self, flattener: Flattener) -> None:
        self._flattener = flattener
        self._call_numbers: dict[str, int] = {}

    def message(self, message: Mapping[str, Any]) -> Message:
        cleaned: Message = {"content": []}
        # An item that the provider holds may be named by its id alone.
        is_reference = "role" not in message and message.keys().isdisjoint(_CALL_REFERENCES)
        for name, value in message.items():
            is_noise = name in _MESSAGE_NOISE and not (name == "id" and is_reference)
            if is_noise or value is None or value in ([], {}):
                continue
            if name == "content":
                parts = value if isinstance(value, list | tuple) else [value]
                cleaned[name] = [part for part in map(self._part, parts) if part != ""]
            elif name == "tool_calls":
                cleaned[name] = [self._block(call, is_call=True) for call in value]
            elif name in _CALL_REFERENCES:
                cleaned[name] = self._number(value)
            else:
                cleaned[name] = self._flattener.plain(value)
        return cleaned

    def _part(self, part: object) -> Any:
        if not isinstance(part, Mapping):
            return self._flattener.plain(part)
        if part.keys() == {"cachePoint"}:
            return ""
        block = self._block(part, is_call=part.get("type") in _TOOL_CALL_TYPES)
        if block.get("type") == "text" and block.keys() - {"id"} == {"type", "text"}:
            return block["text"]
        return block

    def _block(self, block: Mapping[str, Any], *, is_call: bool) -> Message:
        cleaned: Message = self._flattener.plain(block)
        cleaned.pop("cache_control", None)
        if is_call and "call_id" in cleaned:
            cleaned.pop("id", None)
        for name in (*_CALL_REFERENCES, "id") if is_call else _CALL_REFERENCES:
            if name in cleaned:
                cleaned[name] = self._number(cleaned[name])
        return cleaned

    def _number(self, call_id: object) -> int:
        return self._call_numbers.setdefault(str(call_id), len(self._call_numbers))


def _texts(message: Message) -> list[str]:
    return [part for part in message["content"] if isinstance(part, str)]


def _ends(text: str) -> str:
    """A long prompt says what it wants at its start or its end."""
    half = MAX_PROSE_CHARS // 2
    return text if len(text) <= MAX_PROSE_CHARS else f"{text[:half]}\n{text[-half:]}"


def _holds_tool_result(message: Message) -> bool:
    return any(isinstance(p, dict) and p.get("type") == "tool_result" for p in message["content"])


def _take_last_text(message: Message) -> str:
    parts = message["content"]
    for index in reversed(range(len(parts))):
        if isinstance(text := parts[index], str):
            parts[index] = None
            return text
    return ""


def _around(text: str, marked: str | None) -> tuple[str, str, str]:
    if marked := (marked or "").strip():
        start = text.find(marked)
        if start >= 0 and text.find(marked, start + 1) < 0 and marked != text.strip():
            return text[:start], marked, text[start + len(marked) :]
    return "", text, ""
