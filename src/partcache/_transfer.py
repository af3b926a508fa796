"""Filling and emptying a cache in bulk: warm-up, export and import."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from types import EllipsisType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from partcache._call import Placement
from partcache._canonical import MAX_PROSE_CHARS
from partcache._entry import ANSWER, NEVER, Entry, reply_json, storable
from partcache._errors import Uncacheable
from partcache._gate import admit
from partcache._key import key_digest, key_for
from partcache._parts import Parts
from partcache._removal import removals
from partcache._request import Reply, Request, as_reply
from partcache._scope import current_scope
from partcache._store import FORMAT, Where, scan
from partcache._writer import checked_reply_json, expiry, new_entry, point_of

Lifetime = float | None | EllipsisType
"""Seconds, None for no expiry, or left out."""

_BATCH = 64
_HEADER = "partcache_export"
_SET_UP_MISTAKES = ("no_tenant", "tenant_conflict", "user_on_shared_cache", "unknown_model")
_NOT_EXPORTED = ("kind", "bucket", "identifiers", "reply_json")


def live_entries(parts: Parts, where: Where) -> Iterator[Entry]:
    for point in scan(parts.store, live(where)):
        if entry := Entry.from_payload(point.payload):
            yield entry


def live(where: Where) -> Where:
    return replace(where.also(kind=ANSWER), above={"expires_at": time.time()})


def export_lines(parts: Parts, where: Where) -> Iterator[str]:
    """Without vectors, so that the lines fit a cache with any embedder."""
    yield json.dumps({_HEADER: FORMAT}) + "\n"
    for entry in live_entries(parts, where):
        fields = {name: value for name, value in vars(entry).items() if name not in _NOT_EXPORTED}
        fields |= {"reply": json.loads(entry.reply_json), "semantic": entry.bucket is not None}
        yield json.dumps(fields) + "\n"


def import_lines(parts: Parts, lines: Iterable[str], ttl: Lifetime) -> int:
    _check(ttl)

    def entries() -> Iterator[tuple[Entry, bool]]:
        for entry, semantic in parse_export(lines):
            if ttl is not ...:
                entry.expires_at = expiry(
                    entry.question, parts.options, ttl, asked_at=entry.created_at
                )
            if entry.expires_at > time.time():
                yield entry, semantic

    return _put_all(parts, entries())


def warm(
    parts: Parts,
    answers: Iterable[tuple[Request | str, Reply | str]],
    ttl: Lifetime,
    like: Entry | None,
) -> int:
    _check(ttl)
    options = parts.options

    def entries() -> Iterator[tuple[Entry, bool]]:
        for asked, answer in answers:
            reply, scope = as_reply(answer), current_scope()
            lifetime = (scope.ttl or options.ttl) if ttl is ... else ttl
            if isinstance(asked, str) == (like is None):
                raise TypeError("Warm with Requests, or with plain questions and like=ENTRY_ID.")
            try:
                if isinstance(asked, Request):
                    plan = admit(asked, scope, options)
                    entry = new_entry(plan, reply, options, lifetime, asked_at=time.time())
                    yield entry, plan.exact_only_reason() is None and not reply.structured
                elif like is not None:
                    entry = _beside(like, asked, reply, parts, lifetime)
                    yield entry, like.bucket is not None and not reply.structured
            except Uncacheable as refusal:
                if refusal.reason in _SET_UP_MISTAKES:
                    raise
                parts.meter.not_stored(refusal.reason)

    return _put_all(parts, entries())


def _beside(like: Entry, question: str, reply: Reply, parts: Parts, ttl: float | None) -> Entry:
    """A new entry in the partition of an existing one."""
    asked, now = key_for(Request(question)).conversation, time.time()
    return replace(
        like,
        key=key_digest(like.partition, asked.question),
        question=storable(asked.question[:MAX_PROSE_CHARS]),
        identifiers=(),
        reply_json=checked_reply_json(asked, reply, parts.options, None),
        created_at=now,
        used_at=now,
        expires_at=expiry(asked.user_text(), parts.options, ttl, asked_at=now),
    )


def _put_all(parts: Parts, entries: Iterator[tuple[Entry, bool]]) -> int:
    written, removals_seen = 0, removals.count
    while batch := list(islice(entries, _BATCH)):
        searchable = [entry for entry, semantic in batch if semantic]
        placements: dict[str, Placement | str] = {}
        if parts.semantics is not None:
            placed = parts.semantics.place([(e.partition, e.question) for e in searchable])
            placements = {entry.key: p for entry, p in zip(searchable, placed, strict=True)}
        points = [point_of(entry, placements.get(entry.key)) for entry, _ in batch]
        written += parts.put_unless_removed(points, removals_seen)
        removals_seen = removals.count
    parts.meter.add(stored=written)
    return written


def parse_export(lines: Iterable[str]) -> Iterator[tuple[Entry, bool]]:
    entry_type, reply_type = TypeAdapter(Entry), TypeAdapter(Reply)
    header_seen = False
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            fields: dict[str, Any] = dict(json.loads(line))
            if _HEADER in fields or not header_seen:
                _check_header(fields)
                header_seen = True
                continue
            reply = reply_type.validate_python(fields.pop("reply"))
            entry = entry_type.validate_python(fields | {"reply_json": reply_json(reply)})
            if not math.isfinite(entry.created_at + entry.used_at + entry.expires_at):
                raise ValueError("one of its times is not a number")
            if len(bytes.fromhex(entry.key)) != 32:
                raise ValueError("its key is not a SHA-256 digest")
            if fields["semantic"] and entry.key != key_digest(entry.partition, entry.question):
                raise ValueError("its question is not the one that its key was made from")
            yield entry, fields["semantic"]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"Line {number} cannot be imported: {_cause(error)}.") from error


def _check_header(fields: dict[str, Any]) -> None:
    if _HEADER not in fields:
        raise ValueError("the file is not a partcache export")
    if fields[_HEADER] != FORMAT:
        raise ValueError(f"it is in format {fields[_HEADER]!r}, and this release reads {FORMAT}")


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _check(ttl: Lifetime) -> None:
    if ttl is not ... and ttl is not None and not 0 < ttl <= NEVER:
        raise ValueError(f"ttl must be a positive number of seconds or None, not {ttl!r}.")
