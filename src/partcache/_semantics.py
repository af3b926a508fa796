"""The steps that need a model: placing a question, and judging the candidates found near it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from partcache._call import Placement
from partcache._canonical import MAX_PROSE_CHARS
from partcache._embedder import Embedder
from partcache._entry import Entry, bucket_of
from partcache._identifiers import extract_identifiers
from partcache._key import key_for
from partcache._matching import Matcher, Verdict
from partcache._options import Options
from partcache._request import Request
from partcache._result import Candidate

_OTHER_IDENTIFIERS = Verdict(accepted=False, reason="identifiers", confidence=0.0)
_ALIKE_ANSWERS = 0.8


@dataclass(frozen=True)
class Explanation:
    """Why the answer to one question would or would not be served for another."""

    hit: bool
    reason: str
    """The step that decided."""
    stored_identifiers: tuple[str, ...]
    asked_identifiers: tuple[str, ...]
    similarity: float | None
    similarity_floor: float
    verdict: Verdict | None
    strictness: float

    def __str__(self) -> str:
        lines = [
            f"{'hit' if self.hit else 'miss'}: {self.reason}",
            f"identifiers  {list(self.stored_identifiers)} and {list(self.asked_identifiers)}",
        ]
        if self.similarity is not None:
            lines.append(margin_line("similarity", self.similarity, "floor", self.similarity_floor))
        if self.verdict is not None:
            lines.append(
                margin_line("confidence", self.verdict.confidence, "strictness", self.strictness)
            )
            lines += [f"  {name} {score:.3f}" for name, score in self.verdict.scores.items()]
        return "\n".join(lines)


class Semantics:
    def __init__(self, options: Options) -> None:
        self.embedder = Embedder(options)
        self._matcher = Matcher(
            options.verifier, verifier_path=options.verifier_path, threads=options.model_threads
        )
        self._extractors = options.extractors
        self._floor = options.similarity_floor

    def identifiers(self, question: str) -> tuple[str, ...]:
        return extract_identifiers(question, self._extractors)

    def place(self, questions: Sequence[tuple[str, str]]) -> list[Placement | str]:
        """For each partition and question: its placement, or why the models cannot read it."""
        reasons = [self._unreadable(question) for _, question in questions]
        readable = (q for (_, q), why in zip(questions, reasons, strict=True) if not why)
        texts = list(map(self._matcher.to_embed, readable))
        vectors = iter(self.embedder.embed(texts) if texts else ())
        return [
            reason or self._placement(partition, question, next(vectors))
            for (partition, question), reason in zip(questions, reasons, strict=True)
        ]

    def judge(
        self,
        asked: str,
        identifiers: tuple[str, ...],
        found: Sequence[tuple[Entry, float]],
        strictness: float,
    ) -> tuple[Candidate, ...]:
        """The candidates in order, up to the first that is accepted."""
        judged = []
        for entry, similarity in found:
            # The entry may have been written with other extractors.
            if self.identifiers(entry.question) == identifiers:
                verdict = self._matcher.judge(asked, entry.question, similarity, strictness)
            else:
                verdict = _OTHER_IDENTIFIERS
            judged.append(Candidate(entry.id, entry.question, similarity, verdict))
            if verdict.accepted:
                break
        return tuple(judged)

    def explain(self, stored: str, asked: str, strictness: float) -> Explanation:
        stored, asked = (key_for(Request(text)).question for text in (stored, asked))
        identifiers = self.identifiers(stored), self.identifiers(asked)
        similarity = verdict = None
        reason = self._unreadable(stored) or self._unreadable(asked)
        if reason is None:
            similarity = self._similarity(*map(self._matcher.to_embed, (stored, asked)))
            verdict = self._matcher.judge(asked, stored, similarity, strictness)
        if stored == asked:
            hit, reason = True, "same_key"
        elif identifiers[0] != identifiers[1]:
            hit, reason, verdict = False, _OTHER_IDENTIFIERS.reason, None
        elif similarity is None or verdict is None:
            hit = False
        elif similarity < self._floor:
            hit, reason = False, "similarity_floor"
        else:
            hit, reason = verdict.accepted, verdict.reason
        return Explanation(
            hit, str(reason), *identifiers, similarity, self._floor, verdict, strictness
        )

    def answers_agree(self, cached: str, fresh: str) -> bool:
        """The default comparator: close in meaning, with no clashing identifiers or yes and no."""
        cached, fresh = cached[:MAX_PROSE_CHARS], fresh[:MAX_PROSE_CHARS]
        ours, theirs = set(self.identifiers(cached)), set(self.identifiers(fresh))
        openings = {w.lower() for text in (cached, fresh) for w in re.findall(r"^\W*(\w+)", text)}
        if (ours - theirs and theirs - ours) or openings == {"yes", "no"}:
            return False
        return self._similarity(cached, fresh) >= _ALIKE_ANSWERS

    def _placement(self, partition: str, question: str, vector: list[float]) -> Placement:
        identifiers = self.identifiers(question)
        bucket = bucket_of(partition, identifiers, self.embedder.fingerprint)
        return Placement(identifiers, bucket, vector)

    def _unreadable(self, question: str) -> str | None:
        if len(question) > MAX_PROSE_CHARS:
            return "too_long"
        return self._matcher.unreadable(question) or self.embedder.unreadable(question)

    def _similarity(self, first: str, second: str) -> float:
        [a], [b] = self.embedder.embed([first]), self.embedder.embed([second])
        return sum(x * y for x, y in zip(a, b, strict=True))


def margin_line(name: str, score: float, limit_name: str, limit: float) -> str:
    return f"{name}   {score:.3f}  {limit_name} {limit:.3f}  margin {score - limit:+.3f}"
