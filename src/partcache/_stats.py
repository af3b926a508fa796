"""What `SemanticCache.stats()` returns. Figures cover this process since the cache was built."""

from dataclasses import dataclass
from math import sqrt

Counts = dict[str, dict[str, int]]

WRITE_COST, READ_COST = 1.25, 0.1
"""Usual prices of a provider's prompt cache, as multiples of the plain input price."""


@dataclass(frozen=True)
class Latency:
    """The percentiles cover the latest 1,024 runs of a step."""

    count: int
    p50_ms: float
    p99_ms: float


@dataclass(frozen=True)
class ProviderCache:
    """The provider's own prompt cache, as reported with the replies that the model gave."""

    read_tokens: int
    write_tokens: int
    break_even_ratio: float
    """The reads for each write at which the discount repays the surcharge."""

    @property
    def ratio(self) -> float | None:
        return self.read_tokens / self.write_tokens if self.write_tokens else None

    @property
    def breaks_even(self) -> bool:
        return self.read_tokens >= self.break_even_ratio * self.write_tokens


@dataclass(frozen=True)
class Audit:
    """Semantic hits that were compared with the model's answer, by audit or in shadow mode."""

    compared: int
    disagreed: int

    @property
    def wrong_rate(self) -> float | None:
        return self.disagreed / self.compared if self.compared else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.disagreed, self.compared)


@dataclass(frozen=True)
class Stats:
    exact: int
    semantic: int
    miss: int
    bypass: int
    error: int
    """Faults. The calls that met them count as misses too."""
    by_reason: Counts
    """Each of these four maps a name to its counts by status."""
    by_tenant: Counts
    by_model: Counts
    by_route: Counts
    stored: int
    not_stored: dict[str, int]
    latency: dict[str, Latency]
    input_tokens_saved: int
    output_tokens_saved: int
    money_saved: float | None
    """Net of embedding cost. None without `prices`."""
    provider_cache: ProviderCache
    audit: Audit

    @property
    def hits(self) -> int:
        return self.exact + self.semantic

    @property
    def hit_rate(self) -> float:
        return self.hits / max(1, self.hits + self.miss + self.bypass)

    @property
    def tokens_saved(self) -> int:
        return self.input_tokens_saved + self.output_tokens_saved


def break_even_ratio(write_cost: float, read_cost: float) -> float:
    return (write_cost - 1) / (1 - read_cost)


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% confidence interval of a rate."""
    if total == 0:
        return 0.0, 1.0
    z_squared = 1.959964**2
    centre = count + z_squared / 2
    spread = sqrt(z_squared * (count * (total - count) / total + z_squared / 4))
    scale = total + z_squared
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)
