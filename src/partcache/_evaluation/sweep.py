"""What other settings, and a plain cosine threshold, would have served of the same questions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from partcache._evaluation.bound import LEVELS
from partcache._evaluation.findings import Setting
from partcache._evaluation.judge import Judge
from partcache._evaluation.ledger import Ledger, Step, Vectors

SAMPLE_SIZE = 10_000
"""With the sample fixed, the search for the nearest entries grows linearly with the log."""

_COSINES = (0.99, 0.98, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8, 0.75, 0.7)


def curves(
    ledger: Ledger, judge: Judge, asked: Vectors, steps: Sequence[Sequence[Step]], strictness: float
) -> tuple[list[Setting], list[Setting]]:
    """By strictness and by cosine, each from strict to loose."""

    @cache
    def same(stored: int, asked: int) -> bool | None:
        return judge.same(ledger.question(stored), ledger.question(asked))

    numbers = asked.numbers.tolist()
    levels = sorted({*LEVELS, strictness}, reverse=True)
    nearest = [[step] for step in _nearest(asked, ledger.searchable())]
    return (
        [_setting(level, numbers, steps, same) for level in levels],
        [_setting(cosine, numbers, nearest, same) for cosine in _COSINES],
    )


def _setting(
    threshold: float,
    numbers: Sequence[int],
    steps: Sequence[Sequence[Step]],
    same: Callable[[int, int], bool | None],
) -> Setting:
    """As in the cache, the first candidate to reach the threshold is served."""
    outcomes = []
    for asked, candidates in zip(numbers, steps, strict=True):
        stored = next((number for number, score in candidates if score >= threshold), None)
        if stored is not None:
            outcomes.append(same(stored, asked))
    return Setting(threshold, len(outcomes), outcomes.count(True), outcomes.count(False))


def _nearest(asked: Vectors, blocks: Iterable[Vectors]) -> Iterator[Step]:
    """For each question, the most similar entry that its partition held when it was asked."""
    best = np.full(len(asked.numbers), -1.0, np.float32)
    found = np.zeros_like(asked.numbers)
    for stored in blocks if len(best) else ():
        [later] = np.nonzero(asked.numbers > stored.numbers.min())
        numbers = asked.numbers[later, None]
        scores = (asked.vectors @ stored.vectors.T)[later]
        visible = asked.partitions[later, None] == stored.partitions
        visible &= (stored.numbers < numbers) & (numbers < stored.removed_before)
        scores[~visible] = -1.0
        top = scores.max(axis=1)
        better = top > best[later]
        best[later[better]] = top[better]
        found[later[better]] = stored.numbers[scores.argmax(axis=1)[better]]
    return zip(found.tolist(), best.tolist(), strict=True)
