"""What happens to the model's answer after a miss."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from partcache._call import Call, Placement, Withheld
from partcache._canonical import MAX_PROSE_CHARS
from partcache._conversation import Conversation
from partcache._drivers import Flow
from partcache._entry import (
    MAX_REPLY_CHARS,
    NEVER,
    Entry,
    label,
    reply_json,
    source_of,
    storable,
)
from partcache._errors import Fault, Uncacheable
from partcache._gate import Plan, unstorable_reason
from partcache._identifiers import period_end
from partcache._options import Options
from partcache._pairs import RecordedPair
from partcache._parts import Parts
from partcache._request import Reply, Usage
from partcache._store import Point, Where
from partcache._tokens import count_tokens, estimate_tokens


def place(parts: Parts, call: Call, plan: Plan) -> Flow[Placement | str]:
    """The question's placement, or why it has none. The embedder is tried once for each call."""
    if call.placement is None:
        if (reason := plan.exact_only_reason()) or parts.semantics is None:
            return reason or "exact_only"
        question = plan.key.question
        work = partial(parts.semantics.place, [(plan.key.partition, question)])
        try:
            [call.placement] = yield from parts.embedding.run("embed", work, call)
        except Fault as fault:
            call.placement = fault.reason
        if isinstance(call.placement, Placement):
            parts.meter.add(embedded_tokens=estimate_tokens(len(question)))
    return call.placement


def write(parts: Parts, call: Call, plan: Plan, reply: Reply) -> Flow[bool]:
    """Store a reply if it may be stored. It is exact-only if the embedder has failed."""
    try:
        if call.withheld is not None:
            yield from _compare(parts, call, plan, call.withheld, reply)
            if call.withheld.purpose == "shadow":
                return False  # had the hit been served, nothing would have been written
        ttl = plan.scope.ttl or parts.options.ttl
        entry = new_entry(plan, reply, parts.options, ttl, asked_at=call.started_at)
        placement = None if reply.structured else (yield from place(parts, call, plan))
        point = point_of(entry, placement)

        def put() -> str | None:
            if not parts.versions.admit(entry.source, reply.model_version):
                return "old_model_version"
            return None if parts.put_unless_removed([point], call.removals_seen) else "invalidated"

        refusal = yield from parts.storing.run("store", put, call, finish_late=True)
    except (Uncacheable, Fault) as obstacle:
        refusal = obstacle.reason
    if refusal is None:
        parts.meter.add(stored=1)
    else:
        parts.meter.not_stored(refusal)
    return refusal is None


def new_entry(
    plan: Plan, reply: Reply, options: Options, ttl: float | None, *, asked_at: float
) -> Entry:
    """Raises Uncacheable for a reply that is never stored."""
    key, now = plan.key, time.time()
    serialised = checked_reply_json(key.conversation, reply, options, plan.schema)
    user, version, route = key.fields["user"], key.fields["prompt_version"], plan.scope.route
    return Entry(
        key=key.digest,
        partition=key.partition,
        tenant=label(plan.tenant),
        user=user and label(user),
        model=label(plan.model),
        source=source_of(plan.model, key.fields["endpoint"]),
        prompt_version=version and label(version),
        route=route and label(route),
        tags=[label(tag) for tag in plan.scope.tags],
        question=storable(key.question[:MAX_PROSE_CHARS]),
        reply_json=serialised,
        created_at=now,
        used_at=now,
        expires_at=expiry(key.conversation.user_text(), options, ttl, asked_at=asked_at),
    )


def checked_reply_json(asked: Conversation, reply: Reply, options: Options, schema: object) -> str:
    if len(reply.text) > MAX_REPLY_CHARS:
        raise Uncacheable("reply_too_large")
    if reason := unstorable_reason(asked.request_text(), reply, schema):
        raise Uncacheable(reason)
    if reply.usage is None or reply.usage == Usage():
        counts = (
            count_tokens(texts, options.token_encoding) for texts in (asked.texts(), [reply.text])
        )
        reply = replace(reply, usage=Usage(*counts))
    try:
        serialised = reply_json(reply)
    except (TypeError, ValueError, RecursionError):
        raise Uncacheable("not_json") from None
    if len(serialised) > MAX_REPLY_CHARS:
        raise Uncacheable("reply_too_large")
    return serialised


def expiry(asked: str, options: Options, ttl: float | None, *, asked_at: float) -> float:
    """An answer about today ends with the day on which it was asked for."""
    by_age = NEVER if ttl is None else time.time() + ttl
    return min(by_age, period_end(asked, asked_at, options.zone) or NEVER, NEVER)


def point_of(entry: Entry, placement: Placement | str | None) -> Point:
    if not isinstance(placement, Placement):
        entry.bucket = None
        return Point(entry.id, entry.payload())
    entry.bucket = placement.bucket
    entry.identifiers = [label(identifier) for identifier in placement.identifiers]
    return Point(entry.id, entry.payload(), placement.vector)


def _compare(parts: Parts, call: Call, plan: Plan, withheld: Withheld, reply: Reply) -> Flow[None]:
    """Runs to its end even if the caller cannot wait: the comparator may be a model."""
    if unstorable_reason("", reply):
        return

    def compare() -> None:
        cached = withheld.entry.reply.text
        agree = parts.answers_agree(cached, reply.text)
        if withheld.similarity is not None:
            parts.meter.add(compared=1, disagreed=not agree)
        if withheld.purpose == "audit" and not agree:
            parts.store.delete(Where(ids=[withheld.entry.id]))
        pair = RecordedPair.of_withheld(plan, withheld, cached, reply.text, agree)
        parts.put_unless_removed([pair.point(plan, call.started_at)], call.removals_seen)

    with suppress(Fault):
        yield from parts.comparing.run("compare", compare, call, finish_late=True)
