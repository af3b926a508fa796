"""What `partcache demo` prints."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Self

from partcache import Provenance, Stats
from partcache._terminal import clipped, counted, padded, print_table

COSINE_THRESHOLD = 0.90

_STATUSES = ("exact", "semantic", "miss", "bypass")
_RED, _GREEN, _DIM, _PLAIN = 31, 32, 2, 0
_OUTCOME_WIDTH = 12
_REASONS = {
    "same_key": "the same request again",
    "same_words": "the same words",
    "typo": "the same words but for a typo",
    "verified": "the verifier agrees",
    "low_confidence": "the verifier does not agree",
    "tenant": "another tenant's answers are never searched",
    "identifiers": "a number, date or id differs",
    "partition": "no similar question in its partition",
}


@dataclass(frozen=True)
class Decision:
    number: int
    tenant: str
    prompt: str
    answer: str
    """What the model would say."""
    provenance: Provenance
    seconds: float
    served: "Decision | None" = None
    """The request whose answer partcache served."""
    by_cosine: "Decision | None" = None
    cosine: float | None = None
    kept_apart: str | None = None

    @property
    def hit(self) -> bool:
        return self.provenance.status in ("exact", "semantic")

    def as_dict(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "tenant": self.tenant,
            "prompt": self.prompt,
            "status": self.provenance.status,
            "reason": self.provenance.reason,
            "confidence": self.provenance.confidence,
            "served": self.served and self.served.number,
            "cosine_served": self.by_cosine and self.by_cosine.number,
            "cosine": self.cosine,
        }


@dataclass(frozen=True)
class Summary:
    requests: int
    outcomes: dict[str, int]
    median_ms: dict[str, float]
    calls_saved: int
    tokens_saved: int

    @classmethod
    def of(cls, decisions: Iterable[Decision], stats_afterwards: Callable[[], Stats]) -> Self:
        times: dict[str, list[float]] = {status: [] for status in _STATUSES}
        for decision in decisions:
            times[decision.provenance.status].append(decision.seconds * 1000)
        outcomes = {status: len(spent) for status, spent in times.items()}
        medians = {status: round(median(spent), 2) for status, spent in times.items() if spent}
        stats = stats_afterwards()
        return cls(sum(outcomes.values()), outcomes, medians, stats.hits, stats.tokens_saved)


def print_report(decisions: Sequence[Decision], summary: Summary, *, own_traffic: bool) -> None:
    width = min(max(shutil.get_terminal_size().columns, 72), 100)

    def paragraph(text: str) -> None:
        print(textwrap.fill(text, width))

    traffic = "" if own_traffic else " from two companies' support desks"
    paragraph(
        f"{counted(summary.requests, 'request')}{traffic}, sent through LangChain. The chat model "
        "is a stand-in with scripted answers. The cache, its store and its models are real."
    )
    if decisions:
        print()
        paragraph(
            "On the right is a plain cache on the same embedder: it knows no tenants, and serves "
            f"the nearest stored question at cosine {COSINE_THRESHOLD:.2f} or more. #N is the "
            'request whose answer was served. "new" means that nothing was close enough to check.'
        )
        print()
        _print_decisions(decisions, width, judged=not own_traffic)
    print()
    if own_traffic:
        _print_outcomes(summary)
    else:
        _print_score(decisions)
    print()
    paragraph(
        f"partcache saved {summary.calls_saved:,} of {counted(summary.requests, 'model call')} and "
        f"about {counted(summary.tokens_saved, 'token')}."
    )
    if own_traffic:
        print("To learn whether the hits are right, run: partcache replay FILE")
    else:
        print("To send your own prompts, run: partcache demo --traffic FILE")


def _print_decisions(decisions: Sequence[Decision], width: int, *, judged: bool) -> None:
    tenant_width = min(10, max(len("TENANT"), *(len(decision.tenant) for decision in decisions)))
    indent = 2 + 2 + tenant_width + 2
    room = width - indent - 2 * (_OUTCOME_WIDTH + 2)

    def line(number: object, tenant: str, prompt: str, ours: str, theirs: str) -> None:
        tenant = padded(clipped(tenant, tenant_width), tenant_width)
        print(f"{number:>2}", tenant, padded(clipped(prompt, room), room), ours, theirs, sep="  ")

    def outcome(decision: Decision, source: Decision | None, text: str) -> str:
        if source is None or not judged:
            return text
        if source.answer == decision.answer:
            return _painted(text, _GREEN)
        return _painted(f"WRONG #{source.number}".ljust(len(text)), _RED)

    line("#", "TENANT", "QUESTION", "PARTCACHE".ljust(_OUTCOME_WIDTH), "COSINE")
    for decision in decisions:
        served, nearest, reason = decision.served, decision.by_cosine, _reason(decision)
        ours = decision.provenance.status + (f" #{served.number}" if served else "")
        ours = (ours if reason else f"{ours}: new").ljust(_OUTCOME_WIDTH)
        theirs = f"hit #{nearest.number}" if nearest else "miss"
        outcomes = outcome(decision, served, ours), outcome(decision, nearest, theirs)
        line(decision.number, decision.tenant, decision.prompt, *outcomes)
        if reason:
            score = "" if decision.cosine is None else f"at {decision.cosine:.3f}"
            note = f"{'':{indent}}  {reason:{room + _OUTCOME_WIDTH + 1}} {score}"
            print(_painted(note.rstrip(), _DIM))


def _reason(decision: Decision) -> str | None:
    """None where nothing like it was asked before."""
    provenance = decision.provenance
    reason = decision.kept_apart or provenance.reason
    if reason == "no_candidate":
        return None
    text = _REASONS.get(reason, reason.replace("_", " "))
    if reason in ("verified", "low_confidence"):
        return f"{text} (confidence {provenance.confidence:.2f})"
    ruled_out = reason not in _REASONS and provenance.confidence is not None
    return f"ruled out: {text}" if ruled_out else text


def _print_score(decisions: Sequence[Decision]) -> None:
    reusable = len(decisions) - len({decision.answer for decision in decisions})

    def score(sources: list[Decision | None]) -> tuple[str, int, int]:
        hits = [(d, source) for d, source in zip(decisions, sources, strict=True) if source]
        wrong = [(d, source) for d, source in hits if d.answer != source.answer]
        leaked = sum(d.tenant != source.tenant for d, source in wrong)
        return f"{len(hits) - len(wrong)} of {reusable}", len(wrong), leaked

    rows = [
        ("", "RIGHT HITS", "WRONG ANSWERS", "OF THOSE, ANOTHER TENANT'S"),
        ("partcache", *score([decision.served for decision in decisions])),
        (f"cosine {COSINE_THRESHOLD:.2f}", *score([d.by_cosine for d in decisions])),
    ]
    print_table(rows, "<>>>")


def _print_outcomes(summary: Summary) -> None:
    rows = [("OUTCOME", "REQUESTS", "SHARE", "MEDIAN MS")]
    for status, count in summary.outcomes.items():
        latency = f"{summary.median_ms[status]:.2f}" if count else "-"
        rows.append((status, f"{count:,}", f"{count / summary.requests:.1%}", latency))
    print_table(rows, "<>>>")
    print("Times cover the whole LangChain call. The stand-in answers at once.")


def _painted(text: str, colour: int) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{colour}m{text}\x1b[{_PLAIN}m"
