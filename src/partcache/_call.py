"""What the cache remembers about one request between its lookup and its store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from partcache._entry import Entry
from partcache._gate import Plan


class Labels(NamedTuple):
    tenant: str | None = None
    model: str | None = None
    route: str | None = None


class Placement(NamedTuple):
    """Where a question lies for the semantic search."""

    identifiers: tuple[str, ...]
    bucket: str
    vector: list[float]


class Withheld(NamedTuple):
    """A hit that was not served, so that it can be compared with the model's answer."""

    purpose: str
    entry: Entry
    similarity: float | None
    confidence: float | None


@dataclass
class Call:
    plan: Plan | None
    """None if the request bypasses the cache."""
    labels: Labels
    started_at: float
    removals_seen: int
    time_left: float
    """What remains of `timeout`, which the lookup and the store share."""
    placement: Placement | str | None = None
    """Once the embedder has been tried: the placement, or why there is none."""
    withheld: Withheld | None = None
    on_release: Callable[[], None] | None = None

    def release(self) -> None:
        on_release, self.on_release = self.on_release, None
        if on_release is not None:
            on_release()
