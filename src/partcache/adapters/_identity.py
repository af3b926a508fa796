"""Which of a model's attributes shape its answers, and names for those that cannot be read."""

import re
import threading
from collections import OrderedDict
from functools import lru_cache
from uuid import uuid4

_CREDENTIAL = re.compile(
    r"(api_?key|access_key(_id)?|secret(_key)?|password|credentials"
    r"|(auth|access|api|session|ad|async)_token(_provider)?)$"
)
# What a stand-in model notes about its calls. `max_tool_calls` and the like are settings.
_TALLY = re.compile(
    r"""_*( (?!\w*(tool|function|max))\w*(calls|invocations)
          | (call|request|invocation)s?_(count|counter|log|made) | (seen|received)(_\w+)? )""",
    re.VERBOSE,
)
_TALLY_IF_IT_STARTS_AT_ZERO = ("i", "count", "counter")
_INERT_MODULES = ("threading", "_thread", "asyncio.locks", "logging")
_REMEMBERED_OBJECTS = 512

_marks: OrderedDict[int, tuple[object, str]] = OrderedDict()
_marks_lock = threading.Lock()


@lru_cache(maxsize=4096)
def is_setting(model_class: type, attribute: str) -> bool:
    """False for a credential, a tally of calls or a name in the class's `partcache_ignore`."""
    if attribute in getattr(model_class, "partcache_ignore", ()):
        return False
    if attribute.lstrip("_") in _TALLY_IF_IT_STARTS_AT_ZERO:
        field = getattr(model_class, "model_fields", {}).get(attribute)
        return field is not None and field.default != 0
    return not (_CREDENTIAL.search(attribute) or _TALLY.fullmatch(attribute))


def is_inert(value: object) -> bool:
    """Whether it is a lock, a logger or the like."""
    return type(value).__module__ in _INERT_MODULES


def class_path(kind: type) -> str:
    path = f"{kind.__module__}.{kind.__qualname__}"
    # A function makes a new class each time, which may close over anything.
    return f"{path} {instance_mark(kind)}" if "<locals>" in path else path


def instance_mark(value: object) -> str:
    """A name for this very object. It is held on to, so that its address is not reused."""
    with _marks_lock:
        if id(value) not in _marks:
            _marks[id(value)] = (value, uuid4().hex)
            if len(_marks) > _REMEMBERED_OBJECTS:
                _marks.popitem(last=False)
        _marks.move_to_end(id(value))
        return _marks[id(value)][1]
