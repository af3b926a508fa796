"""Qdrant Edge in this process.

Every Edge call holds the GIL, so long work is done in short steps. For the same reason the files
are kept small by copying the live points into a new shard, not by Edge's optimiser. The copy also
leaves the old write-ahead log behind, which is what really erases deleted prompts.
"""

import ctypes
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from partcache._errors import StoreError
from partcache._store.folder import RESERVED_BYTES, Folder, sparse_bytes
from partcache._store.protocol import Payload, Point, Where, check_settings, initial_settings
from partcache._store.shard import Shard

_COPY_STEP = 64
_DELETE_STEP = 1000
_POINTS_PER_FLUSH = 4096
_MIN_DEAD_POINTS = 2000
_LAST_RESERVE = RESERVED_BYTES // 16  # removals and flushes may use what stops other writes

_open_stores: dict[Path, "EmbeddedStore"] = {}
_opening = threading.RLock()


def open_embedded(path: Path | None, vector_size: int | None) -> "EmbeddedStore":
    """Caches on one path in one process share a store, as when a notebook cell is run again."""
    path = path and path.expanduser().resolve()
    with _opening:
        store = _open_stores.get(path) if path else None
        if store is not None and store.folder.exists():
            check_settings(store.settings(), vector_size, f"The cache at {path}")
        else:
            if store is not None:
                store.abandon()
            store = EmbeddedStore(Folder(path), vector_size)
            _open_stores[store.folder.path] = store
        store.users += 1
        return store


class EmbeddedStore:
    embedded = True

    def __init__(self, folder: Folder, vector_size: int | None) -> None:
        self.folder = folder
        self.users = 0
        self._lock = threading.RLock()
        self._copying = threading.RLock()
        self._closing = False
        self._unflushed = 0
        # The first is the truth. During a copy its successor follows, and receives every change.
        self._shards: list[Shard] = []
        try:
            self._open(vector_size)
        except BaseException:
            folder.release()
            raise

    def get(self, ids: Sequence[str]) -> list[Point]:
        with self._lock:
            return self._live().get(ids)

    def search(self, vector: list[float], where: Where, limit: int, floor: float) -> list[Point]:
        # Each further condition multiplies the cost of scanning a large bucket. If the best of
        # the bucket meet them all, as they nearly always do, the result is the same.
        bucket = Where(equal={"bucket": where.equal["bucket"]})
        with self._lock:
            points = self._live().search(vector, bucket, limit, floor)
            if all(map(where.matches, points)):
                return points
            return self._live().search(vector, where, limit, floor)

    def put(self, points: Sequence[Point]) -> None:
        with self._lock:
            before = len(self._live())
            self._require_space_for(points)
            for shard in self._shards:
                shard.put(points)
            self._changed(len(points), dead=before + len(points) - len(self._live()))

    def touch(self, ids: Sequence[str], when: float) -> None:
        with self._lock:
            self.folder.require_space()
            for shard in self._shards:
                shard.touch(ids, when)
            self._changed(len(ids), dead=0)

    def delete(self, where: Where) -> None:
        while True:
            with self._lock:
                points, more = self._live().page(where, _DELETE_STEP, None, payloads=False)
                if points:
                    self.folder.require_space(_LAST_RESERVE)
                    for shard in self._shards:
                        shard.delete([point.id for point in points])
                    self._changed(len(points), dead=len(points))
            if more is None:
                return
            _let_callers_in()

    def count(self, where: Where, *, exact: bool = True) -> int:
        with self._lock:
            return self._live().count(where, exact=exact)

    def page(self, where: Where, limit: int, start: Any = None) -> tuple[list[Point], Any]:
        with self._lock:
            return self._live().page(where, limit, start, payloads=True)

    def least_used(self, where: Where, limit: int) -> list[str]:
        with self._lock:
            return self._live().least_used(where, limit)

    def settings(self) -> Payload:
        return dict(self._settings)

    def update_settings(self, changes: Payload) -> None:
        with self._lock:
            self.folder.write_settings(self._settings | changes)
            self._settings |= changes

    def maintain(self, *, scrub: bool = False) -> None:
        with self._copying:
            with self._lock:
                tolerated = 0 if scrub else max(len(self._live()), _MIN_DEAD_POINTS)
            if self._dead > tolerated:
                self._copy_live_points()

    def close(self) -> None:
        with _opening:
            self.users -= 1
            if self.users > 0:
                return
            self._closing = True
            with self._copying, self._lock:
                try:
                    with suppress(StoreError):  # a full disk: the write-ahead log has everything
                        if self._shards and not self.folder.temporary and self.folder.exists():
                            self._flush()
                finally:
                    self.abandon()

    def abandon(self) -> None:
        with self._lock:
            if _open_stores.get(self.folder.path) is self:
                del _open_stores[self.folder.path]
            while self._shards:
                self._shards.pop().close()
            self.folder.release()

    def disown(self) -> None:
        """In a forked child: freeing the parent's shard, even at exit, would corrupt it."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((self._shards, self.folder)))
        self._shards, self._lock, self._copying = [], threading.RLock(), threading.RLock()
        self.folder.drop_inherited_locks()

    def _open(self, vector_size: int | None) -> None:
        folder = self.folder
        known = folder.exists()
        fresh = initial_settings(vector_size) | {"generation": 1, "dead_points": 0}
        self._settings = folder.read_settings() if known else fresh
        check_settings(self._settings, vector_size, f"The cache at {folder.path}")
        # An owner that was killed may have deleted more than it recorded.
        self._dead: int = max(self._settings["dead_points"], int(known))
        folder.remove_shards(keep=self._settings["generation"] if known else None)
        path = folder.shard_path(self._settings["generation"])
        # Loading a shard may fill the holes in its sparse files.
        folder.require_space(RESERVED_BYTES // 4 + sparse_bytes(path))
        try:
            shard = Shard.load(path) if known else Shard.create(path, fresh["vector_size"])
        except Exception as error:  # Edge raises nothing more specific
            raise StoreError(f"The cache at {folder.path} could not be opened: {error}") from error
        self._shards.append(shard)
        if not known:
            folder.write_settings(self._settings)

    def _live(self) -> Shard:
        if not self._shards:
            raise StoreError("The cache is closed.")
        return self._shards[0]

    def _require_space_for(self, points: Sequence[Point]) -> None:
        self.folder.require_space(RESERVED_BYTES + 4 * sum(point.chars() for point in points))

    def _changed(self, points: int, *, dead: int) -> None:
        self._dead += dead
        self._unflushed += points
        if self._unflushed >= _POINTS_PER_FLUSH:
            self._flush()

    def _flush(self) -> None:
        """Rare, because it waits for the disk and the write-ahead log already keeps writes."""
        self.folder.require_space(_LAST_RESERVE)
        if self._unflushed:
            for shard in self._shards:
                shard.flush()
            self._unflushed = 0
        if self._dead != self._settings["dead_points"]:
            self.update_settings({"dead_points": self._dead})

    def _copy_live_points(self) -> None:
        generation = self._settings["generation"] + 1
        try:
            self.folder.require_space()
            # Outside the lock: every new index waits for the disk.
            new = Shard.create(self.folder.shard_path(generation), self._settings["vector_size"])
            with self._lock:
                old, dead_before = self._live(), self._dead
                self._shards.append(new)
            start = self._copy_step(new, None)
            while start is not None:
                _let_callers_in()
                start = self._copy_step(new, start)
            with self._lock:
                new.flush()
                dead = self._dead - dead_before
                self.update_settings({"generation": generation, "dead_points": dead})
                self._shards, self._dead = [new, old], dead
        finally:
            with self._lock:
                still_open = bool(self._shards)
                while len(self._shards) > 1:
                    self._shards.pop().close()
            if still_open:
                self.folder.remove_shards(keep=self._settings["generation"])

    def _copy_step(self, new: Shard, start: Any) -> Any:
        with self._lock:
            points, start = self._live().page(
                Where(), _COPY_STEP, start, payloads=True, vectors=True
            )
            self._require_space_for(points)
            new.put(points)
            self._changed(len(points), dead=0)
            return start


def _let_callers_in() -> None:
    time.sleep(0.001)


def _disown_inherited_stores() -> None:
    global _opening
    _opening = threading.RLock()
    while _open_stores:
        with suppress(OSError):  # its folder has been removed
            _open_stores.popitem()[1].disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_inherited_stores)
