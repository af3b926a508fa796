"""Detects a changed model behind an unchanged name, by asking it the same prompts again."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from partcache._canonical import digest
from partcache._entry import NEVER, Entry
from partcache._gate import admit
from partcache._parts import Parts
from partcache._request import Reply, Request, as_reply
from partcache._scope import current_scope, scope
from partcache._store import Point, Where
from partcache._writer import new_entry, point_of

_BASELINE = "baseline"


@dataclass(frozen=True)
class DriftReport:
    compared: int
    """Prompts that had an earlier answer. The first run only records them."""
    changed: tuple[str, ...]
    """The questions that were answered differently."""
    drifted: bool
    """Whether a model's answers were removed, for every tenant."""


def probe(
    parts: Parts,
    requests: Iterable[Request],
    ask: Callable[[Request], Reply | str],
    tolerance: float,
) -> DriftReport:
    answers: dict[str, list[tuple[Point, bool | None]]] = defaultdict(list)
    for request in requests:
        plan = admit(request, current_scope(), parts.options)
        with scope(bypass=True):
            reply = as_reply(ask(request))
        entry = new_entry(plan, reply, parts.options, None, asked_at=time.time())
        entry.kind, entry.key, entry.expires_at = _BASELINE, digest([_BASELINE, entry.key]), NEVER
        earlier = [Entry.from_payload(point.payload) for point in parts.store.get([entry.id])]
        same = next((parts.answers_agree(e.reply.text, reply.text) for e in earlier if e), None)
        answers[entry.source].append((point_of(entry, None), same))

    drifted = False
    for source, outcomes in answers.items():
        verdicts = [same for _, same in outcomes if same is not None]
        moved = verdicts.count(False) > tolerance * len(verdicts)
        if moved:
            parts.remove(Where(equal={"source": source}))
        # A baseline stays until drift is found, so that slow drift adds up.
        if baselines := [point for point, same in outcomes if moved or same is None]:
            parts.store.put(baselines)
        drifted |= moved
    everything = [outcome for outcomes in answers.values() for outcome in outcomes]
    return DriftReport(
        compared=sum(same is not None for _, same in everything),
        changed=tuple(point.payload["question"] for point, same in everything if same is False),
        drifted=drifted,
    )
