"""Checks on keys. Pass `key=` to test your own way from a request to its key."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from partcache._key import Key, key_for
from partcache._request import Request

KeyFunction = Callable[[Request], Key]

_CHANGED = "changed-by-partcache-testing"
_NAMED_FIELDS = ("tenant", "user", "locale", "prompt_version", "model", "endpoint", "context")


def assert_same_key(first: Request, second: Request, *, key: KeyFunction = key_for) -> None:
    if differences := key(first).differences(key(second)):
        raise AssertionError(f"The keys differ in: {', '.join(differences)}.")


def assert_different_key(first: Request, second: Request, *, key: KeyFunction = key_for) -> None:
    if key(first) == key(second):
        raise AssertionError(f"Both requests have the key {key(first).digest}.")


def assert_key_is_complete(request: Request, *, key: KeyFunction = key_for) -> None:
    """Each field that shapes the answer changes the key, and those that do not leave it alone."""
    messages = request.messages
    turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else [*messages]

    def param(name: str, value: object) -> dict[str, Any]:
        return {"params": {**request.params, name: value}}

    shaping: dict[str, dict[str, Any]] = {
        **{name: {name: _CHANGED} for name in (*_NAMED_FIELDS, "tool_choice", "reply_format")},
        "temperature": {"temperature": 0.0123} | param("temperature", 0.0123),
        "params": param("an_unknown_parameter", _CHANGED),
        "tools": {"tools": [*request.tools, {"name": _CHANGED}]},
        "response_schema": {"response_schema": {"title": _CHANGED}},
        "system": {"messages": [{"role": "system", "content": _CHANGED}, *turns]},
        "history": {"messages": [*turns[:-1], {"role": "assistant", "content": "Hi"}, turns[-1]]},
        "question": {"messages": [*turns[:-1], {**turns[-1], "content": _CHANGED}]},
    }
    ignored: dict[str, dict[str, Any]] = {
        **{name: param(name, 7) for name in ("timeout", "max_retries", "request_id", "api_key")},
        "stream": param("stream", True),
        **{
            f"message {name}": {"messages": [{**turn, name: _CHANGED} for turn in turns]}
            for name in ("id", "timestamp", "usage", "cache_control")
        },
    }
    original = key(request)
    faults = [
        f"{name} {'does not change' if must_change else 'changes'} the key"
        for changes, must_change in ((shaping, True), (ignored, False))
        for name, change in changes.items()
        if (key(replace(request, **change)) != original) != must_change
    ]
    if faults:
        raise AssertionError("; ".join(faults) + ".")
