"""The lookup: exact tier, search and verification."""

import random
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from partcache._call import Call, Placement, Withheld
from partcache._drivers import Flow, Wait
from partcache._entry import ANSWER, NEVER, Entry, label, search_filter
from partcache._errors import Fault
from partcache._flights import Caller
from partcache._gate import Plan
from partcache._identifiers import period_end
from partcache._matching import MAX_CANDIDATES
from partcache._pairs import RecordedPair
from partcache._parts import Parts
from partcache._removal import removals
from partcache._result import Candidate, Provenance, Result, Status
from partcache._store import Point
from partcache._writer import place

_REMEMBERED_MATCHES = 20_000

_sampler = random.SystemRandom()  # leaves the program's own random sequence alone


class _Match(NamedTuple):
    """An accepted pair. An entry's id fixes its question, so the verdict holds while it lives."""

    entry_id: str
    reason: str
    similarity: float
    confidence: float


class Reader:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._matches: OrderedDict[tuple[str, float], _Match] = OrderedDict()
        self._matches_lock = threading.Lock()

    def find(self, call: Call, plan: Plan, caller: Caller | None) -> Flow[Result]:
        """With a `caller`, a miss first waits for an identical request that is under way."""
        if plan.scope.refresh:
            return _miss(call, plan, "refresh")
        flights = self._parts.flights
        try:
            landings_seen = flights.landings
            if found := (yield from self._fetch(call, plan)):
                return found
            if caller is not None and not self._parts.options.shadow:
                flight = flights.join(plan.key.digest, caller, landings_seen)
                if flight is True:
                    call.on_release = partial(flights.land, plan.key.digest)
                elif flight is not False:
                    yield Wait(flight, self._parts.options.coalesce_timeout)
                    if found := (yield from self._fetch(call, plan)):
                        return found
            return (yield from self._search(call, plan))
        except Fault as fault:
            return _miss(call, plan, fault.reason)

    def _fetch(self, call: Call, plan: Plan) -> Flow[Result | None]:
        """One read for the request's own entry and the one that it matched before."""
        own_id = plan.key.entry_id
        match = self._matches.get((plan.key.digest, plan.strictness)) if plan.semantic else None
        ids = [own_id] if match is None else [own_id, match.entry_id]
        points = yield from self._parts.storing.run(
            "fetch", partial(self._parts.store.get, ids), call
        )
        entries = {entry.id: entry for entry, _ in self._servable(points, call, plan)}
        if (entry := entries.get(own_id)) and entry.key == plan.key.digest:
            return self._serve(call, plan, entry, None)
        if match and (entry := entries.get(match.entry_id)) and entry.bucket is not None:
            return self._serve(call, plan, entry, match)
        return None

    def _search(self, call: Call, plan: Plan) -> Flow[Result]:
        parts = self._parts
        placement = yield from place(parts, call, plan)
        if isinstance(placement, str):
            return _miss(call, plan, placement)
        where = search_filter(plan.tenant, placement.bucket, time.time())
        floor = parts.options.similarity_floor
        search = partial(parts.store.search, placement.vector, where, MAX_CANDIDATES, floor)
        points = yield from parts.storing.run("search", search, call)
        found = self._servable(filter(where.matches, points), call, plan)
        if not found:
            return _miss(call, plan, "no_candidate")
        candidates = yield from self._verify(call, plan, placement, found)

        if not candidates[-1].verdict.accepted:
            closest = max(candidates, key=lambda candidate: candidate.verdict.confidence)
            return _miss(call, plan, closest.verdict.reason, closest, candidates)
        entry, similarity = found[len(candidates) - 1]
        point = Point(entry.id, vars(entry))
        if entry.expires_at <= time.time() or removals.overtook(point, call.removals_seen):
            return _miss(call, plan, "stale")
        verdict = candidates[-1].verdict
        match = _Match(entry.id, verdict.reason, similarity, verdict.confidence)
        with self._matches_lock:
            self._matches[plan.key.digest, plan.strictness] = match
            if len(self._matches) > _REMEMBERED_MATCHES:
                self._matches.popitem(last=False)
        result = self._serve(call, plan, entry, match) or _miss(call, plan, "stale")
        result.candidates = candidates
        return result

    def _verify(
        self, call: Call, plan: Plan, placement: Placement, found: list[tuple[Entry, float]]
    ) -> Flow[tuple[Candidate, ...]]:
        parts, asked = self._parts, plan.key.question
        assert parts.semantics is not None  # it made the placement
        judge = partial(parts.semantics.judge, asked, placement.identifiers, found, plan.strictness)
        candidates = yield from parts.verifying.run("verify", judge, call)
        if margin := parts.options.record_margin:
            close_calls = [
                RecordedPair.close_call(plan, candidate).point(plan, call.started_at)
                for candidate in candidates
                if candidate.verdict.verified
                and abs(candidate.verdict.confidence - plan.strictness) <= margin
            ]
            if close_calls:
                with suppress(Fault):
                    record = partial(parts.put_unless_removed, close_calls, call.removals_seen)
                    yield from parts.storing.run("record", record, call, finish_late=True)
        return candidates

    def _servable(
        self, points: Iterable[Point], call: Call, plan: Plan
    ) -> list[tuple[Entry, float]]:
        """Whatever the store returned, only a whole, live entry of this partition is served."""
        now, servable = time.time(), []
        for point in points:
            entry = Entry.from_payload(point.payload)
            if entry is None or entry.id != point.id:
                self._parts.meter.fault("damaged_entry", call.labels)
            elif (
                entry.kind == ANSWER
                and entry.partition == plan.key.partition
                and entry.tenant == label(plan.tenant)
                and entry.expires_at > now
                and (plan.scope.ttl is None or now - entry.created_at < plan.scope.ttl)
            ):
                servable.append((entry, min(point.score, 1.0)))
        return servable

    def _serve(self, call: Call, plan: Plan, entry: Entry, match: _Match | None) -> Result | None:
        parts, reply, now = self._parts, entry.reply, time.time()
        if parts.versions.is_retired(entry.source, reply.model_version):
            return None
        # "Right now" in the question asked can outdate an entry whose own wording did not.
        zone = parts.options.zone
        if match and (period_end(plan.key.question, entry.created_at, zone) or NEVER) <= now:
            return None
        status: Status = "exact" if match is None else "semantic"
        _, reason, similarity, confidence = match or (None, "same_key", None, None)
        parts.upkeep.used(entry.id, now)
        options = parts.options
        audited = match and options.audit_rate and _sampler.random() < options.audit_rate
        if options.shadow or audited:
            purpose = "shadow" if options.shadow else "audit"
            call.withheld = Withheld(purpose, entry, similarity, confidence)
            reason = f"{purpose}_{status}"
            provenance = Provenance("miss", reason, plan.key.entry_id, None, similarity, confidence)
            return Result(provenance, _call=call)
        if reply.usage is not None:
            parts.meter.saved(plan.model, reply.usage)
        age = max(0.0, now - entry.created_at)
        provenance = Provenance(status, reason, entry.id, age, similarity, confidence)
        return Result(provenance, reply, _call=call)


def _miss(
    call: Call,
    plan: Plan,
    reason: str,
    closest: Candidate | None = None,
    candidates: tuple[Candidate, ...] = (),
) -> Result:
    scores = (closest.similarity, closest.verdict.confidence) if closest else ()
    return Result(
        Provenance("miss", reason, plan.key.entry_id, None, *scores), None, candidates, call
    )
