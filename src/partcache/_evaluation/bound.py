"""Which strictness the labels prove safe. Pure statistics, with no model."""

from collections.abc import Sequence
from math import ceil, exp, floor, lgamma, log, log1p
from typing import NamedTuple

LEVELS = (0.999, 0.995, 0.99, 0.98, 0.96, 0.9, 0.85, 0.8, 0.7, 0.5)
"""The settings that are tried, from strict to loose. They must not depend on the data."""

RISK = 0.05

_RISK_PER_LEVEL = RISK / len(LEVELS)
_MOST_HITS_TO_ASK_FOR = 100_000


class Scored(NamedTuple):
    confidence: float | None
    """None if no strictness would serve the pair."""
    same: bool


class Served(NamedTuple):
    """The pairs that one strictness serves."""

    strictness: float
    hits: int
    wrong: int


def served(pairs: Sequence[Scored], strictness: float) -> Served:
    labels = [same for score, same in pairs if score is not None and score >= strictness]
    return Served(strictness, len(labels), labels.count(False))


def certify(pairs: Sequence[Scored], max_wrong: float) -> Served | None:
    """The level with the most hits among those whose wrong rate is proved under `max_wrong`.

    This is the fallback form of fixed-sequence testing: each level has an equal share of the
    risk, and one that passes hands what it held to the next. The chance that any level passes
    wrongly stays under RISK, and a strict level with few hits does not end the search.
    """
    best, risk = None, 0.0
    for level in LEVELS:
        risk += _RISK_PER_LEVEL
        tried = served(pairs, level)
        if binomial_tail(tried.wrong, tried.hits, max_wrong) > risk:
            risk = 0.0
        elif best is None or tried.hits > best.hits:
            best = tried
    if best is None:
        return None
    # Recorded pairs end at some confidence, and say nothing of what lies below it.
    lowest = min(score for score, _ in pairs if score is not None)
    return best._replace(strictness=max(best.strictness, floor(lowest * 1e4) / 1e4))


def labels_needed(pairs: Sequence[Scored], max_wrong: float) -> int | None:
    """How many more pairs like these would pass a level. None if every level errs too often."""
    tried = [level for level in (served(pairs, level) for level in LEVELS) if level.hits]
    if not tried:
        return _hits_needed(0.0, max_wrong)
    totals = [
        ceil(hits * len(pairs) / level.hits)
        for level in tried
        if (hits := _hits_needed(level.wrong / level.hits, max_wrong))
    ]
    return max(1, min(totals) - len(pairs)) if totals else None


def binomial_tail(wrong: int, hits: int, rate: float) -> float:
    """The chance of at most `wrong` among `hits`, if each is wrong with probability `rate`."""
    return sum(
        exp(_log_choose(hits, count) + count * log(rate) + (hits - count) * log1p(-rate))
        for count in range(wrong + 1)
    )


def _log_choose(total: int, count: int) -> float:
    return lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1)


def _hits_needed(seen_rate: float, max_wrong: float) -> int | None:
    hits = ceil(log(_RISK_PER_LEVEL) / log1p(-max_wrong))
    while binomial_tail(round(seen_rate * hits), hits, max_wrong) > _RISK_PER_LEVEL:
        hits = ceil(hits * 1.05)
        if seen_rate >= max_wrong or hits > _MOST_HITS_TO_ASK_FOR:
            return None
    return hits
