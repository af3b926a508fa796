"""Judges one candidate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from partcache._matching.verbatim import is_verbatim
from partcache._matching.verifier import CrossEncoderVerifier, Verifier
from partcache._matching.wording import search_text

DEFAULT_STRICTNESS = 0.8
DEFAULT_SIMILARITY_FLOOR = 0.6
MAX_CANDIDATES = 3


@dataclass(frozen=True, slots=True)
class Verdict:
    accepted: bool
    reason: str
    confidence: float
    scores: Mapping[str, float] = field(default_factory=dict)
    verified: bool = False


class Matcher:
    def __init__(
        self,
        verifier: Verifier | None = None,
        *,
        verifier_path: Path | None = None,
        threads: int = 1,
    ) -> None:
        self._verifier = verifier or CrossEncoderVerifier(verifier_path, threads)

    def unreadable(self, question: str) -> str | None:
        if len(question) > 2000:
            return "too_long"
        if isinstance(self._verifier, CrossEncoderVerifier):
            return self._verifier.model.unreadable(question)
        return None

    def judge(self, asked: str, stored: str, similarity: float, strictness: float) -> Verdict:
        scores = {"similarity": similarity}
        if is_verbatim(asked) or is_verbatim(stored):
            return Verdict(False, "payload_differs", 0.0, scores)
        confidence = float(self._verifier(search_text(asked), search_text(stored)))
        if math.isnan(confidence):
            raise ValueError("The verifier returned NaN.")
        accepted = confidence >= strictness
        reason = "verified" if accepted else "low_confidence"
        return Verdict(accepted, reason, confidence, scores | {"verifier": confidence}, True)
