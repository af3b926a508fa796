"""What one process needs to serve requests. A forked child builds its own."""

from collections.abc import Sequence

from partcache._flights import Flights
from partcache._guard import Guard
from partcache._meter import Meter
from partcache._models import usable_cores
from partcache._options import Options
from partcache._removal import removals
from partcache._semantics import Semantics
from partcache._store import Point, Where
from partcache._store.opening import open_store
from partcache._upkeep import Upkeep
from partcache._versions import Versions

_NETWORK_THREADS = 32


class Parts:
    def __init__(
        self, options: Options, semantics: Semantics | None, meter: Meter, *, forked: bool
    ) -> None:
        self.options = options
        self.semantics = semantics
        self.meter = meter
        vector_size = None if semantics is None else semantics.embedder.dimensions
        self.store = open_store(options, vector_size, forked=forked)
        self.versions = Versions(self.store)
        self.upkeep = Upkeep(self.store, options, meter, self.versions)
        self.flights = Flights()

        def guard(part: str, threads: int) -> Guard:
            return Guard(part, threads, options.timeout, meter)

        # More running models than cores would keep an event loop waiting for one.
        embedders = max(1, usable_cores() // 4)
        verifiers = max(1, usable_cores() - embedders)
        self.storing = guard("store", 0 if self.store.embedded else _NETWORK_THREADS)
        self.embedding = guard(
            "embedder", embedders if options.embedder is None else _NETWORK_THREADS
        )
        self.verifying = guard(
            "verifier", verifiers if options.verifier is None else _NETWORK_THREADS
        )
        self.comparing = guard("comparator", _NETWORK_THREADS)

    def put_unless_removed(self, points: Sequence[Point], removals_seen: int) -> int:
        """Write those points that no removal has overtaken, and count them."""
        fresh = [point for point in points if not removals.overtook(point, removals_seen)]
        if not fresh:
            return 0
        self.store.put(fresh)
        # A removal may have run between the check and the write.
        if late := [point.id for point in fresh if removals.overtook(point, removals_seen)]:
            self.store.delete(Where(ids=late))
        for tenant in {point.payload["tenant"] for point in fresh}:
            self.upkeep.written(tenant, len(fresh))
        return len(fresh) - len(late)

    def answers_agree(self, cached: str, fresh: str) -> bool:
        if self.options.comparator is not None:
            return bool(self.options.comparator(cached, fresh))
        if cached.split() == fresh.split():
            return True
        return self.semantics is not None and self.semantics.answers_agree(cached, fresh)

    def remove(self, where: Where) -> None:
        removals.add(where)
        self.store.delete(where)

    def close(self) -> None:
        self.upkeep.close()
        for guard in (self.storing, self.embedding, self.verifying, self.comparing):
            guard.close()
        self.store.close()
