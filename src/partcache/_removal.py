"""Which entries a removal selects, and which calls in flight it overtakes."""

import os
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, TypedDict
from uuid import UUID

from partcache._entry import label
from partcache._scope import Name, as_name, current_scope
from partcache._store import Point, Where


class Tenants(TypedDict, total=False):
    tenant: Name
    all_tenants: bool


class Selector(Tenants, total=False):
    """Entries must meet every condition that is given."""

    entry_id: str
    user: Name
    model: str
    prompt_version: Name
    tag: Name
    older_than: float


def select(selector: Mapping[str, Any], own_tenant: str | None) -> Where:
    """The filter for a selector, inside one tenant unless it says `all_tenants=True`."""
    given = dict(selector)
    for name, value in given.items():
        if name not in Selector.__annotations__:
            raise TypeError(
                f"Unknown selector {name!r}. Use {', '.join(Selector.__annotations__)}."
            )
        if value is None:
            raise ValueError(f"{name} is None. Leave it out if it is not meant to select.")
    if given.pop("all_tenants", False) is not True:
        given["tenant"] = given["tenant"] if "tenant" in given else _implied_tenant(own_tenant)
    elif "tenant" in given:
        raise ValueError("Give a tenant or all_tenants=True, not both.")
    ids = [_entry_id(given.pop("entry_id"))] if "entry_id" in given else None
    at_most = {}
    if "older_than" in given:
        if not (age := given.pop("older_than")) >= 0:
            raise ValueError(f"older_than must be a number of seconds, not {age!r}.")
        at_most["created_at"] = time.time() - age
    equal = {("tags" if n == "tag" else n): label(as_name(n, value)) for n, value in given.items()}
    return Where(equal=equal, at_most=at_most, ids=ids)


def erases_an_owner(where: Where) -> bool:
    return where.ids is None and not where.at_most and where.equal.keys() <= {"tenant", "user"}


def _implied_tenant(own_tenant: str | None) -> str:
    tenants = {current_scope().tenant, own_tenant} - {None}
    if len(tenants) != 1:
        cause = "The scope and the cache name different tenants" if tenants else "No tenant is set"
        raise ValueError(f"{cause}. Give tenant=..., or all_tenants=True to act on all of them.")
    return str(tenants.pop())


def _entry_id(value: object) -> str:
    try:
        return str(UUID(str(value)))
    except ValueError:
        raise ValueError(
            f"{value!r} is not an entry id. Take it from a hit's provenance."
        ) from None


class RemovalLog:
    """The latest removals, against which a write is checked whose call began before them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: deque[Where] = deque(maxlen=4096)
        self.count = 0

    def add(self, where: Where) -> None:
        with self._lock:
            self._latest.append(where)
            self.count += 1

    def overtook(self, point: Point, seen: int) -> bool:
        if seen == self.count:
            return False
        with self._lock:
            unseen, latest = self.count - seen, list(self._latest)
        return unseen > len(latest) or any(where.matches(point) for where in latest[-unseen:])

    def unlock(self) -> None:
        self._lock = threading.Lock()


removals = RemovalLog()
"""One for the process, since several caches may share a store."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=removals.unlock)
