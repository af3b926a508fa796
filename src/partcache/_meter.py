"""Counts, times and logs what the cache does."""

import logging
import threading
from collections import Counter, defaultdict, deque
from time import monotonic

from partcache._call import Labels
from partcache._options import Options
from partcache._request import Usage
from partcache._result import Provenance
from partcache._stats import Audit, Counts, Latency, ProviderCache, Stats, break_even_ratio
from partcache._telemetry import open_telemetry

logger = logging.getLogger("partcache")

_MAX_NAMES = 10_000
_OTHER = "(other)"
_SECONDS_BETWEEN_LOGS = 30


class Meter:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._telemetry = open_telemetry()
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._not_stored: Counter[str] = Counter()
        self._by: tuple[Counts, ...] = ({}, {}, {}, {})  # reason, then the labels
        self._seconds: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=1024))
        self._runs: Counter[str] = Counter()
        self._money = 0.0
        self._logged_at: dict[str, float] = {}
        self._advised: set[str] = set()

    def looked_up(self, provenance: Provenance, labels: Labels, seconds: float) -> None:
        self._count(provenance.status, provenance.reason, labels)
        self.timed("lookup", seconds)
        if self._telemetry:
            self._telemetry.looked_up(provenance, labels.model, seconds)

    def timed(self, step: str, seconds: float) -> None:
        with self._lock:
            self._seconds[step].append(seconds)
            self._runs[step] += 1
        if self._telemetry:
            self._telemetry.timed(step, seconds)

    def saved(self, model: str, usage: Usage) -> None:
        with self._lock:
            self._totals["input_saved"] += usage.input_tokens
            self._totals["output_saved"] += usage.output_tokens
            if price := self._options.prices.get(model):
                self._money += usage.input_tokens * price.input + usage.output_tokens * price.output
        if self._telemetry:
            self._telemetry.saved(usage.input_tokens + usage.output_tokens)

    def add(self, **amounts: int) -> None:
        with self._lock:
            for name, amount in amounts.items():
                self._totals[name] += amount

    def not_stored(self, reason: str) -> None:
        with self._lock:
            self._not_stored[reason] += 1

    def fault(self, reason: str, labels: Labels, error: BaseException | None = None) -> None:
        self._count("error", reason, labels)
        if self._telemetry:
            self._telemetry.fault(reason)
        cause = "" if error is None else f" {type(error).__name__}: {str(error)[:400]}"
        quiet = monotonic() < self._logged_at.get(reason, -1e9) + _SECONDS_BETWEEN_LOGS
        if not quiet:
            self._logged_at[reason] = monotonic()
        level = logging.DEBUG if quiet else logging.WARNING
        logger.log(level, "partcache fault: %s. Calls still get an answer.%s", reason, cause)

    def advise(self, reason: str, advice: str) -> None:
        """Warn once for each cause of a bypass."""
        if advice and reason not in self._advised:
            self._advised.add(reason)
            logger.warning("partcache is bypassed (%s). %s", reason, advice)

    def stats(self) -> Stats:
        options = self._options
        with self._lock:
            totals = self._totals.copy()
            by = [{name: dict(counts) for name, counts in table.items()} for table in self._by]
            seconds = {step: sorted(samples) for step, samples in self._seconds.items()}
            runs, not_stored = dict(self._runs), dict(self._not_stored)
        money = (self._money - totals["embedded_tokens"] * options.embedding_price) / 1e6
        break_even = break_even_ratio(
            options.provider_cache_write_cost, options.provider_cache_read_cost
        )
        return Stats(
            exact=totals["exact"],
            semantic=totals["semantic"],
            miss=totals["miss"],
            bypass=totals["bypass"],
            error=totals["error"],
            by_reason=by[0],
            by_tenant=by[1],
            by_model=by[2],
            by_route=by[3],
            stored=totals["stored"],
            not_stored=not_stored,
            latency={
                step: Latency(runs[step], 1e3 * s[len(s) // 2], 1e3 * s[len(s) * 99 // 100])
                for step, s in seconds.items()
            },
            input_tokens_saved=totals["input_saved"],
            output_tokens_saved=totals["output_saved"],
            money_saved=money if options.prices else None,
            provider_cache=ProviderCache(totals["cache_read"], totals["cache_write"], break_even),
            audit=Audit(totals["compared"], totals["disagreed"]),
        )

    def _count(self, status: str, reason: str, labels: Labels) -> None:
        with self._lock:
            self._totals[status] += 1
            for table, name in zip(self._by, (reason, *labels), strict=True):
                if name is not None:
                    if name not in table and len(table) >= _MAX_NAMES:
                        name = _OTHER
                    counts = table.setdefault(name, {})
                    counts[status] = counts.get(status, 0) + 1
