"""Prompt logs: one request in each row, with whatever else the file records about it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from partcache._files.table import Columns, Row, read_rows
from partcache._files.times import Times
from partcache._request import Reply, Request, Usage


def _of_request(*names: str) -> tuple[str, ...]:
    places = ("", "body.", "request.", "request.body.", "metadata.", "body.metadata.")
    return tuple(place + name for name in names for place in places)


def _of_usage(*names: str) -> tuple[str, ...]:
    places = ("", "usage.", "response.usage.", "response.body.usage.")
    return tuple(place + name for name in names for place in places)


_SETTINGS = ("tools", "tool_choice", "response_format", "max_tokens", "top_p", "stop", "seed")
LOG_COLUMNS: Columns = {
    "prompt": (
        *_of_request("messages", "prompt", "question", "query", "text", "input", "message"),
        *("prompts", "questions", "user_message", "user_input", "utterance"),
    ),
    "answer": (
        *("answer", "answers", "response.body.choices", "response.choices", "choices"),
        *("response.content", "response.text", "response", "completion", "output", "reply"),
    ),
    "group": ("group", "group_id", "intent", "cluster"),
    "tenant": _of_request("tenant", "tenant_id", "scope"),
    "user": _of_request("user", "user_id"),
    "model": _of_request("model", "model_name"),
    "route": _of_request("route"),
    "prompt_version": _of_request("prompt_version"),
    "locale": _of_request("locale"),
    "system": _of_request("system", "system_prompt"),
    "context": _of_request("context"),
    "temperature": _of_request("temperature"),
    "input_tokens": _of_usage("input_tokens", "prompt_tokens"),
    "output_tokens": _of_usage("output_tokens", "completion_tokens"),
    "time": ("timestamp", "time", "created_at", "created", "datetime", "ts", "response.created"),
    "body": ("request.body", "body", "request"),
    **{name: _of_request(name) for name in _SETTINGS},
}
_NOT_PARAMS = {*LOG_COLUMNS, *LOG_COLUMNS["prompt"], "metadata"} - set(_SETTINGS)


@dataclass(frozen=True)
class LogRecord:
    line: int
    prompt: str
    """The text of the last user message."""
    request: Request
    """Its model and tenant are None where the file has none. See `request_for`."""
    answers: tuple[str, ...] = ()
    """One, unless the file gives a list."""
    finish_reason: str | None = None
    group: str | None = None
    route: str | None = None
    usage: Usage | None = None
    time: float | None = None
    """Seconds since the epoch."""

    @property
    def answer(self) -> str | None:
        return "\n".join(self.answers) or None

    def request_for(self, tenant: str | None, model: str | None) -> Request:
        """The request, with this tenant and model where the row names none."""
        request = self.request
        return replace(request, tenant=request.tenant or tenant, model=request.model or model)

    def reply(self) -> Reply:
        return Reply(self.answer or "", finish_reason=self.finish_reason, usage=self.usage)


def read_log(path: str | Path, named: Mapping[str, str] | None = None) -> Iterator[LogRecord]:
    rows = partial(read_rows, path, LOG_COLUMNS, ("prompt",), named)
    times = Times(rows if Path(path).is_file() else tuple)  # a pipe can be read only once
    for row in rows():
        messages, answer = _messages(row), row.values.get("answer")
        if len(messages) > 1 and messages[-1]["role"] == "assistant":
            *messages, last = messages
            answer = last if answer is None else answer
        asked = [message for message in messages if message["role"] == "user"]
        prompt = "\n".join(_texts(asked[-1:]))
        finish = _first_choice(answer).get("finish_reason")
        yield LogRecord(
            row.line,
            prompt,
            _request(row, messages),
            tuple(_texts(_first_choice(answer).get("message", answer))),
            finish if isinstance(finish, str) else None,
            row.name("group"),
            row.name("route"),
            _usage(row),
            times.seconds(row),
        )


def _messages(row: Row) -> list[dict[str, Any]]:
    value = row.values["prompt"]
    if isinstance(value, str) and re.match(r'\s*\[\s*\{\s*"(role|content)"\s*:', value):
        value = _parsed(value)  # a CSV cell
    if not isinstance(value, list):
        value = [{"role": "user", "content": row.text("prompt")}]
    if not value or not all(isinstance(m, dict) and isinstance(m.get("role"), str) for m in value):
        raise row.error("messages must be a list of objects, each with a role and its content")
    value = [message | {"role": message["role"].strip().lower()} for message in value]
    system = row.values.get("system")
    return value if system is None else [{"role": "system", "content": system}, *value]


def _request(row: Row, messages: Sequence[Mapping[str, Any]]) -> Request:
    body = row.values.get("body")
    params = {name: _parsed(row.values[name]) for name in _SETTINGS if name in row.values}
    if isinstance(body, dict):
        params |= {name: value for name, value in body.items() if name not in _NOT_PARAMS}
    return Request(
        messages,
        model=row.name("model"),
        temperature=_temperature(row),
        tools=params.pop("tools", None) or (),
        tool_choice=params.pop("tool_choice", None),
        params=params,
        context=row.values.get("context"),
        tenant=row.name("tenant"),
        user=row.name("user"),
        locale=row.name("locale"),
        prompt_version=row.name("prompt_version"),
    )


def _first_choice(answer: Any) -> dict[str, Any]:
    first = answer[0] if isinstance(answer, list) and answer else None
    return first if isinstance(first, dict) and "message" in first else {}


def _texts(content: Any) -> Iterator[str]:
    """The text in a string, a list, a message or a content block."""
    if isinstance(content, list):
        for part in content:
            yield from _texts(part)
    elif isinstance(content, dict):
        yield from _texts(content.get("content", content.get("text")))
    elif content is not None and (text := str(content)).strip():
        yield text


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _temperature(row: Row) -> float | None:
    text = row.name("temperature")
    if text is not None and not re.fullmatch(r"\d*[.,]?\d+([eE][-+]?\d+)?", text):
        raise row.error(f"temperature is {text[:40]!r}, which is not a number")
    return None if text is None else float(text.replace(",", "."))


def _usage(row: Row) -> Usage | None:
    counts = [_tokens(row, "input_tokens"), _tokens(row, "output_tokens")]
    return Usage(*counts) if any(counts) else None


def _tokens(row: Row, field: str) -> int:
    # A count is whole, so a mark before three digits can only separate thousands.
    text = row.name(field) or "0"
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+?0?\d", text):  # as a spreadsheet may save it
        return round(float(text.replace(",", ".")))
    number = re.fullmatch(r"(\d{1,3}(?:[,.'\s]\d{3}){1,4}|\d{1,15})(?:[.,]00?)?", text)
    if number is None:
        raise row.error(f"{field} is {text[:40]!r}, which is not a whole number")
    return int(re.sub(r"\D", "", number[1]))
