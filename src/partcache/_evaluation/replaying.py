"""Plays a log through the real cache, with no model call."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from operator import itemgetter
from typing import Any

from partcache._cache import SemanticCache
from partcache._call import Placement
from partcache._errors import StoreError
from partcache._evaluation import sweep
from partcache._evaluation.examples import Examples
from partcache._evaluation.findings import Comparison, PairToLabel, Replay, Sweep, Tally
from partcache._evaluation.judge import Judge
from partcache._evaluation.ledger import Ledger, Question
from partcache._evaluation.lifetimes import Lifetimes
from partcache._evaluation.sandbox import SCRATCH, sandbox
from partcache._evaluation.savings import Savings
from partcache._evaluation.wording import look_alike_routes
from partcache._files import LogRecord
from partcache._gate import Plan
from partcache._models import ModelError
from partcache._options import Options
from partcache._request import Reply
from partcache._result import Result
from partcache._scope import Scope, scope

_UNNAMED = "replay"  # the tenant and the model of rows that name none
_MOST_ROUTES = 200
_REQUESTS_BETWEEN_CHECKS = 200
_TOOL_CALLS = ("tool_calls", "function_call", "tool_use")


def replay_records(records: Iterable[LogRecord], name: str, options: Mapping[str, Any]) -> Replay:
    # Entries age by the log's clock, so the wall clock must not remove them.
    with sandbox({**options, "ttl": None}) as cache, closing(Ledger()) as ledger:
        asked_for = {"ttl": options["ttl"]} if "ttl" in options else {}
        ttl = Options(**SCRATCH, **asked_for).ttl
        player = _Player(cache, ledger, Lifetimes(cache, ledger, ttl))
        for record in records:
            player.play(record)
        return player.finish(name)


class _Player:
    def __init__(self, cache: SemanticCache, ledger: Ledger, lifetimes: Lifetimes) -> None:
        self._cache = cache
        self._ledger = ledger
        self._lifetimes = lifetimes
        self._judge = Judge(cache)
        self._savings = Savings(cache.options.prices)
        self._examples = Examples()
        self._total = Tally()
        self._routes: dict[str, Tally] = {}
        self._reasons: dict[str, Counter[str]] = {"miss": Counter(), "bypass": Counter()}

    def play(self, record: LogRecord) -> None:
        number = self._total.requests
        if number % _REQUESTS_BETWEEN_CHECKS == 0:
            self._require_no_faults()
        self._lifetimes.advance(record, number)
        with scope(route=record.route):
            result = self._cache.lookup(record.request_for(_UNNAMED, _UNNAMED))
        tallies = self._total, self._route(record.route or "")
        for tally in tallies:
            tally.count(result.status)
        if not result.hit:
            self._reasons[result.status][result.provenance.reason] += 1
        if result._call is None or (plan := result._call.plan) is None:
            return
        asked = Question.of(number, record, plan.key.question)
        if result.hit:
            self._savings.add(record, plan, tallies)
        if result.status == "exact":
            if self._judge.wants_repeats and (asked.group or asked.answer):
                self._judge.repeat(self._stored(plan.key.entry_id), asked)
            return
        is_first = self._ledger.latest(plan.key.entry_id) is None
        self._weigh(result, asked, tallies, is_first)
        self._remember(record, result, plan, asked, is_first)

    def finish(self, name: str) -> Replay:
        self._require_no_faults()
        ledger, strictness = self._ledger, self._cache.options.strictness_for(Scope())
        sample, steps = ledger.sample(sweep.SAMPLE_SIZE)
        curves = sweep.curves(ledger, self._judge, sample, steps, strictness)
        pairs = [
            (ledger.question(max(candidates, key=itemgetter(1))[0]), ledger.question(number))
            for number, candidates in zip(sample.numbers.tolist(), steps, strict=True)
            if candidates
        ]
        return Replay(
            log=name,
            strictness=strictness,
            total=self._total,
            routes=dict(sorted(self._routes.items(), key=lambda route: -route[1].requests)),
            misses=dict(self._reasons["miss"].most_common()),
            bypasses=dict(self._reasons["bypass"].most_common()),
            sweep=Sweep(ledger.new_wordings(), len(steps), *curves),
            wrong_hits=self._examples.wrong,
            barely_served=self._examples.served,
            barely_refused=self._examples.refused,
            notes=self._notes(),
            pairs=[PairToLabel.of(stored, asked) for stored, asked in pairs],
        )

    def _weigh(
        self, result: Result, asked: Question, tallies: Iterable[Tally], is_first: bool
    ) -> None:
        """Judge a semantic hit, and keep the pair if it makes a good example."""
        entry_id, confidence = result.provenance.entry_id, result.provenance.confidence
        if not confidence:
            return
        if not result.hit:
            if not (is_first and result.candidates and self._examples.wants_refused(confidence)):
                return
            entry_id = max(result.candidates, key=lambda c: c.verdict.confidence).entry_id
        stored = self._stored(entry_id)
        same = self._judge.same(stored, asked)
        if result.hit and same is not None:
            for tally in tallies:
                tally.judged += 1
                tally.wrong += not same
        if is_first:
            texts_and_lines = stored.text, asked.text, stored.line, asked.line
            self._examples.offer(
                Comparison(*texts_and_lines, asked.route, result.hit, confidence, same)
            )

    def _remember(
        self, record: LogRecord, result: Result, plan: Plan, asked: Question, is_first: bool
    ) -> None:
        reply = _stand_in(record)
        stored = not result.hit and self._cache.store(result, reply)
        if stored:
            self._lifetimes.stored(plan, asked.number, record)
        if stored or is_first:
            placement = result._call and result._call.placement
            vector = placement.vector if isinstance(placement, Placement) else None
            self._ledger.add(
                asked,
                entry_id=plan.key.entry_id,
                partition=plan.key.partition,
                vector=vector,
                steps=[
                    (self._stored(candidate.entry_id).number, candidate.verdict.confidence)
                    for candidate in result.candidates
                    if candidate.verdict.confidence > 0
                ],
                is_first=is_first,
                searchable=stored and vector is not None and not reply.structured,
            )

    def _stored(self, entry_id: str | None) -> Question:
        question = self._ledger.latest(entry_id or "")
        assert question is not None  # the cache holds only what this replay has stored
        return question

    def _route(self, name: str) -> Tally:
        if name not in self._routes and len(self._routes) >= _MOST_ROUTES:
            name = "(other)"
        return self._routes.setdefault(name, Tally())

    def _notes(self) -> list[str]:
        notes = [*self._judge.notes(), self._lifetimes.note(), *self._savings.notes()]
        if unjudged := self._total.semantic - self._total.judged:
            notes.insert(0, f"Semantic hits with no group or answer to check them: {unjudged:,}.")
        if self._cache.options.calibration.routes:
            notes.append("Calibrated routes were replayed at their own strictness.")
        return [*notes, *look_alike_routes(self._routes)]

    def _require_no_faults(self) -> None:
        """In production a fault is a miss. Here it would falsify the figures."""
        stats = self._cache.stats()
        if faults := [reason for reason, counts in stats.by_reason.items() if "error" in counts]:
            kind = StoreError if faults[0].startswith(("store", "upkeep")) else ModelError
            raise kind(f"The replay stopped, because a part of the cache failed: {faults[0]}.")


def _stand_in(record: LogRecord) -> Reply:
    """A short reply that the cache treats as it would the real one, which the ledger holds."""
    wanted = record.request.params.get("response_format")
    structured = record.finish_reason in _TOOL_CALLS or wanted not in (None, {"type": "text"})
    return Reply("answer", structured=structured, finish_reason=record.finish_reason)
