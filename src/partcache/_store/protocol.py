"""What the cache asks of a store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from partcache._errors import StoreRefused

FORMAT = 1
DEFAULT_VECTOR_SIZE = 384
VECTOR = "question"
KEYWORD_FIELDS = (
    *("tenant", "bucket", "kind", "user", "model", "source"),
    *("prompt_version", "tags", "identifiers"),
)
TIME_FIELDS = ("created_at", "expires_at", "used_at")

Payload = dict[str, Any]


class Point(NamedTuple):
    id: str
    payload: Payload
    vector: list[float] | None = None
    score: float = 0.0

    def chars(self) -> int:
        return sum(len(value) for value in self.payload.values() if isinstance(value, str))


@dataclass(frozen=True)
class Where:
    """Conditions that must all hold. Only indexed fields may be named."""

    equal: Mapping[str, str] = field(default_factory=dict)
    above: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    ids: Sequence[str] | None = None

    def also(self, **equal: str) -> "Where":
        return replace(self, equal={**self.equal, **equal})

    def matches(self, point: Point) -> bool:
        payload = point.payload
        try:
            return (
                (self.ids is None or point.id in self.ids)
                and all(_holds(payload[name], value) for name, value in self.equal.items())
                and all(payload[name] > value for name, value in self.above.items())
                and all(payload[name] <= value for name, value in self.at_most.items())
            )
        except (KeyError, TypeError):
            return False


class Store(Protocol):
    """Blocking and thread-safe. A write that has returned is visible to every later read."""

    embedded: bool
    """It runs in this process: calls are quick, and gain nothing from a thread."""

    def get(self, ids: Sequence[str]) -> list[Point]: ...

    def search(self, vector: list[float], where: Where, limit: int, floor: float) -> list[Point]:
        """The nearest points, best first. `where` must name a bucket."""

    def put(self, points: Sequence[Point]) -> None: ...

    def touch(self, ids: Sequence[str], when: float) -> None:
        """Set `used_at` on those of the points that still exist."""

    def delete(self, where: Where) -> None: ...

    def count(self, where: Where, *, exact: bool = True) -> int: ...

    def page(self, where: Where, limit: int, start: Any = None) -> tuple[list[Point], Any]:
        """Some points and where the next page starts, which is None after the last."""

    def least_used(self, where: Where, limit: int) -> list[str]: ...

    def settings(self) -> Payload:
        """What is recorded with the collection."""

    def update_settings(self, changes: Payload) -> None: ...

    def maintain(self, *, scrub: bool = False) -> None:
        """Keep the files bounded. With `scrub`, leave nothing of deleted points in them."""

    def close(self) -> None: ...


def scan(store: Store, where: Where) -> Iterator[Point]:
    points, start = store.page(where, 128)
    yield from points
    while start is not None:
        points, start = store.page(where, 128, start)
        yield from points


def initial_settings(vector_size: int | None) -> Payload:
    return {"format": FORMAT, "vector_size": vector_size or DEFAULT_VECTOR_SIZE}


def check_settings(settings: Payload, vector_size: int | None, name: str) -> None:
    """A `vector_size` of None fits any collection: such a cache writes no vectors."""
    if "format" not in settings:
        raise StoreRefused(f"{name} was not made by partcache. Choose another name.")
    if settings["format"] != FORMAT:
        raise StoreRefused(
            f"{name} is in format {settings['format']}, and this release reads format {FORMAT}. "
            "Upgrade partcache or choose another name. Nothing was changed."
        )
    if vector_size not in (None, settings.get("vector_size")):
        raise StoreRefused(
            f"{name} holds vectors of size {settings.get('vector_size')}, but the embedder makes "
            f"size {vector_size}. Use the embedder that it was made with, or export it and import "
            "into a new one. Nothing was changed."
        )


def _holds(stored: object, value: str) -> bool:
    return value in stored if isinstance(stored, list) else stored == value
