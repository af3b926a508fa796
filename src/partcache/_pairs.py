"""Pairs of questions kept for review: close calls, and hits that were withheld."""

from dataclasses import dataclass
from typing import Self

from partcache._call import Withheld
from partcache._canonical import MAX_PROSE_CHARS, digest
from partcache._entry import NEVER, label, storable
from partcache._gate import Plan
from partcache._key import entry_id_of
from partcache._result import Candidate
from partcache._store import Payload, Point

PAIR = "pair"


@dataclass(frozen=True)
class RecordedPair:
    source: str
    """`margin`, `shadow` or `audit`."""
    stored_question: str
    asked_question: str
    tenant: str
    route: str | None
    accepted: bool
    similarity: float | None
    confidence: float | None
    cached_answer: str | None = None
    model_answer: str | None = None
    answers_agree: bool | None = None

    @classmethod
    def close_call(cls, plan: Plan, candidate: Candidate) -> Self:
        verdict = candidate.verdict
        asked = _asked(plan, candidate.question)
        return cls("margin", *asked, verdict.accepted, candidate.similarity, verdict.confidence)

    @classmethod
    def of_withheld(cls, plan: Plan, hit: Withheld, cached: str, fresh: str, agree: bool) -> Self:
        asked = _asked(plan, hit.entry.question)
        return cls(hit.purpose, *asked, True, hit.similarity, hit.confidence, cached, fresh, agree)

    def point(self, plan: Plan, now: float) -> Point:
        """Labelled like the entries of its partition, so that what removes them removes it."""
        fields = {
            name: storable(value[:MAX_PROSE_CHARS]) if isinstance(value, str) else value
            for name, value in vars(self).items()
        }
        user, version = plan.key.fields["user"], plan.key.fields["prompt_version"]
        payload = {
            "kind": PAIR,
            "pair": fields,
            "tenant": self.tenant,
            "user": user and label(user),
            "model": label(plan.model),
            "prompt_version": version and label(version),
            "tags": [label(tag) for tag in plan.scope.tags],
            "created_at": now,
            "used_at": now,
            "expires_at": NEVER,
        }
        return Point(
            entry_id_of(digest([self.source, plan.key.digest, self.stored_question])), payload
        )

    @classmethod
    def from_payload(cls, payload: Payload) -> Self:
        return cls(**payload["pair"])


def _asked(plan: Plan, stored_question: str) -> tuple[str, str, str, str | None]:
    return stored_question, plan.key.question, label(plan.tenant), plan.scope.route
