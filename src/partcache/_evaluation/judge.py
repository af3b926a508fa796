"""Whether a hit is right, as far as the log can tell."""

from collections import Counter

from partcache._cache import SemanticCache
from partcache._evaluation.ledger import Question

_MOST_REPEATS = 1000


def same_text(cached: str, fresh: str) -> bool:
    """A comparator for answers such as labels or SQL: equal but for case and spacing."""
    return cached.casefold().split() == fresh.casefold().split()


class Judge:
    def __init__(self, cache: SemanticCache) -> None:
        self._answers_agree = cache._engine().parts.answers_agree
        self._comparator = cache.options.comparator
        self._used_groups = self._used_answers = False
        self._repeats: Counter[bool] = Counter()

    def same(self, stored: Question, asked: Question) -> bool | None:
        """Groups outrank answers. None if the two rows have neither."""
        if stored.group and asked.group:
            self._used_groups = True
            return stored.group == asked.group
        if stored.answer and asked.answer:
            self._used_answers = True
            return self._answers_agree(stored.answer, asked.answer)
        return None

    @property
    def wants_repeats(self) -> bool:
        return self._repeats.total() < _MOST_REPEATS

    def repeat(self, stored: Question, asked: Question) -> None:
        """An exact hit cannot be mismatched, so its disagreements measure the log's own noise."""
        if (same := self.same(stored, asked)) is not None:
            self._repeats[same] += 1

    def notes(self) -> list[str]:
        notes = []
        if self._used_groups:
            notes.append("A hit is wrong when its row and the stored row are in different groups.")
        if self._used_answers:
            where = "Without groups, a" if self._used_groups else "A"
            notes.append(f"{where} hit is wrong when the two logged answers {self._differ()}.")
        if self._repeats[False]:
            notes.append(
                f"By the same test, {self._repeats[False]:,} of the first "
                f"{self._repeats.total():,} exact repeats disagree with the stored row. That is "
                "noise in the log, and some wrong hits will be too."
            )
        return notes

    def _differ(self) -> str:
        if self._comparator is same_text:
            return "differ in more than case and spacing"
        if self._comparator is not None:
            return "disagree by your comparator"
        return (
            "begin with unlike meanings by the embedder, name clashing numbers or identifiers, "
            "or open with yes against no. This test can overlook a wrong detail"
        )
