"""The few pairs that a report quotes."""

from bisect import insort

from partcache._evaluation.findings import Comparison

_KEPT = 8


class Examples:
    def __init__(self) -> None:
        self.wrong: list[Comparison] = []
        self.served: list[Comparison] = []
        self.refused: list[Comparison] = []

    def offer(self, pair: Comparison) -> None:
        if not pair.served:
            _keep(self.refused, pair, most_confident=True)
            return
        _keep(self.served, pair, most_confident=False)
        if pair.same is False:
            _keep(self.wrong, pair, most_confident=True)

    def wants_refused(self, confidence: float) -> bool:
        """Saves comparing the answers of a pair that would not be kept."""
        return len(self.refused) < _KEPT or confidence > self.refused[-1].confidence


def _keep(kept: list[Comparison], pair: Comparison, *, most_confident: bool) -> None:
    insort(kept, pair, key=lambda other: -other.confidence if most_confident else other.confidence)
    del kept[_KEPT:]
