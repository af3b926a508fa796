"""Who is asking, and how: carried in a context variable."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack
from uuid import UUID

Name = str | int | UUID
IDENTITY_FIELDS = ("tenant", "user", "locale", "prompt_version")


@dataclass(frozen=True)
class Scope:
    """The settings in force at one point in a program. See `scope`."""

    tenant: str | None = None
    user: str | None = None
    locale: str | None = None
    prompt_version: str | None = None
    question: str | None = None
    tags: tuple[str, ...] = ()
    route: str | None = None
    ttl: float | None = None
    strictness: float | None = None
    exact_only: bool = False
    refresh: bool = False
    bypass: bool = False

    @contextmanager
    def restored(self) -> Iterator["Scope"]:
        """Make exactly this scope current, for example in another thread."""
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)


class ScopeSettings(TypedDict, total=False):
    tenant: Name | None
    user: Name | None
    locale: str | None
    prompt_version: Name | None
    question: str | None
    tags: Iterable[str]
    route: str | None
    ttl: float | None
    strictness: float | None
    exact_only: bool
    refresh: bool
    bypass: bool


_current: ContextVar[Scope] = ContextVar("partcache_scope", default=Scope())  # noqa: B039


def current_scope() -> Scope:
    """The scope in force here."""
    return _current.get()


@contextmanager
def scope(**settings: Unpack[ScopeSettings]) -> Iterator[Scope]:
    """Set the tenant and other settings for the calls inside a `with` block.

    Scopes nest: what is not named is inherited, `None` clears a setting, tags add up and a change
    of tenant drops the outer user.
    """
    with _nested(current_scope(), dict(settings)).restored() as inner:
        yield inner


def as_name(field: str, value: object) -> str:
    """Accept only values whose text is an identity: an object's repr may be shared by many."""
    if isinstance(value, bool) or not isinstance(value, Name):
        raise TypeError(f"{field} must be a string, an integer or a UUID, not {value!r}.")
    name = str.__str__(value) if isinstance(value, str) else str(value)
    if not name.strip():
        raise ValueError(f"{field} must not be empty.")
    return name


def _nested(outer: Scope, changes: dict[str, Any]) -> Scope:
    if unknown := changes.keys() - ScopeSettings.__annotations__.keys():
        known = ", ".join(ScopeSettings.__annotations__)
        raise TypeError(f"scope() has no setting {min(unknown)!r}. It takes {known}.")
    for field in (*IDENTITY_FIELDS, "route"):
        if changes.get(field) is not None:
            changes[field] = as_name(field, changes[field])
    if not isinstance(changes.get("question"), str | None):
        raise TypeError("question must be a string.")
    if (ttl := changes.get("ttl")) is not None and not ttl > 0:
        raise ValueError(f"ttl must be a positive number of seconds, not {ttl!r}.")
    if (strictness := changes.get("strictness")) is not None and not 0 <= strictness <= 1:
        raise ValueError(f"strictness must be between 0 and 1, not {strictness!r}.")
    if "tags" in changes:
        tags = [changes["tags"]] if isinstance(changes["tags"], str) else changes["tags"]
        changes["tags"] = tuple(dict.fromkeys([*outer.tags, *(as_name("tag", t) for t in tags)]))
    if outer.tenant is not None and changes.get("tenant", outer.tenant) != outer.tenant:
        changes.setdefault("user", None)
    return replace(outer, **changes)
