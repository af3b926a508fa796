"""Keeps the store bounded: expiry, least-recently-used eviction and compaction."""

import logging
import threading
import time
from collections.abc import Callable

from partcache._call import Labels
from partcache._entry import ANSWER
from partcache._meter import Meter
from partcache._options import DEFAULT_MAX_ENTRIES, Options
from partcache._pairs import PAIR
from partcache._store import Store, Where
from partcache._versions import Versions

logger = logging.getLogger("partcache")

_SECONDS_BETWEEN_ROUNDS = 5
_BATCH = 256
_ANSWERS = Where(equal={"kind": ANSWER})
_PAIRS = Where(equal={"kind": PAIR})


class Upkeep:
    def __init__(self, store: Store, options: Options, meter: Meter, versions: Versions) -> None:
        self._store = store
        self._options = options
        self._meter = meter
        self._versions = versions
        self.max_entries = options.max_entries or DEFAULT_MAX_ENTRIES
        self._cap_agreed = False
        self._notes = threading.Lock()
        self._used: dict[str, float] = {}
        self._written_tenants: set[str] = set()
        self._writes = 0
        self._evicting = threading.RLock()
        self._wake = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="partcache-upkeep", daemon=True)
        if store.embedded:
            self._read_settings()
        self._wake.set()  # a short program gets a round too
        self._thread.start()

    def used(self, entry_id: str, now: float) -> None:
        with self._notes:
            self._used[entry_id] = now

    def written(self, tenant: str, count: int = 1) -> None:
        with self._notes:
            self._written_tenants.add(tenant)
            self._writes += count
        if self._store.embedded:
            if self._evicting.acquire(blocking=False):
                try:
                    self._evict()
                finally:
                    self._evicting.release()
        elif self._writes > min(self.max_entries, self._tenant_cap() or self.max_entries) // 100:
            self._wake.set()  # a caller pays for no round trip but its own

    def resize(self, max_entries: int) -> None:
        self._store.update_settings({"max_entries": max_entries})
        self.run_round()

    def run_round(self) -> None:
        with self._evicting:
            self._read_settings()
            self._record_use()
            self._remove_expired()
            self._evict()
            options = self._options
            if options.record_margin or options.shadow or options.audit_rate:
                self._trim(_PAIRS, options.max_recorded)
        self._store.maintain()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self._store.embedded:
            self._guarded(self._record_use)

    def _work(self) -> None:
        while True:
            self._wake.wait(_SECONDS_BETWEEN_ROUNDS)
            self._wake.clear()
            if self._closed:
                return
            self._guarded(self.run_round)
            time.sleep(0.05)  # however fast the writes come

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if not self._closed:
                self._meter.fault("upkeep_error", Labels(), error)

    def _tenant_cap(self) -> int | None:
        return self._options.max_entries_per_tenant

    def _read_settings(self) -> None:
        """The cap belongs to the collection: a client may raise it, and only `resize` lowers it."""
        settings = self._store.settings()
        self._versions.adopt(settings)
        recorded, wanted = settings.get("max_entries"), self._options.max_entries
        if recorded is None or (not self._cap_agreed and (wanted or 0) > recorded):
            recorded = self.max_entries
            self._store.update_settings({"max_entries": recorded})
        elif not self._cap_agreed and (wanted or recorded) < recorded:
            logger.warning(
                "partcache keeps the collection's max_entries=%d instead of %d. "
                "Call resize() to lower it for everyone.",
                recorded,
                wanted,
            )
        self.max_entries, self._cap_agreed = recorded, True

    def _record_use(self) -> None:
        with self._notes:
            used, self._used = self._used, {}
        ids = sorted(used, key=used.__getitem__)
        # A batch shares one time, so batches stay small beside the cap.
        size = max(1, min(_BATCH, self.max_entries // 20))
        for start in range(0, len(ids), size):
            batch = ids[start : start + size]
            self._store.touch(batch, used[batch[-1]])

    def _remove_expired(self) -> None:
        expired = Where(at_most={"expires_at": time.time()})
        if self._store.count(expired):
            self._store.delete(expired)

    def _evict(self) -> None:
        with self._notes:
            tenants, self._written_tenants, self._writes = self._written_tenants, set(), 0
        if cap := self._tenant_cap():
            for tenant in tenants:
                self._trim(_ANSWERS.also(tenant=tenant), cap)
        self._trim(_ANSWERS, self.max_entries)

    def _trim(self, where: Where, cap: int) -> None:
        def count_excess() -> int:
            # An estimate is exact for one condition, and costs nothing.
            return self._store.count(where, exact=len(where.equal) > 1) - cap

        if (excess := count_excess()) <= 0:
            return
        self._record_use()
        self._remove_expired()
        headroom = min(cap // 100, _BATCH // 4)  # so that not every write evicts
        while excess > 0:
            ids = self._store.least_used(where, min(excess + headroom, _BATCH))
            # Counted after the listing, or what another worker just evicted is evicted twice.
            if not ids or (excess := count_excess()) <= 0:
                return
            self._store.delete(Where(ids=ids[: excess + headroom]))
            excess = count_excess()
