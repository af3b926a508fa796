"""The folder of an embedded store: who owns it, what it records and how full its disk is."""

import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from partcache._errors import StoreError, StoreRefused
from partcache._store.protocol import Payload

RESERVED_BYTES = 32 * 2**20
"""Edge writes through mapped files, so a disk that does fill up kills the process."""

_TEMPORARY_PREFIX = "partcache-store-"
_LOCK = "partcache.lock"
_SETTINGS = "partcache.json"
_SHARD_PREFIX = "partcache-shard-"


def held_elsewhere(path: Path) -> StoreRefused:
    return StoreRefused(
        f"The cache at {path} is held by another process. To share one cache between processes, "
        "use a Qdrant server (url=...). Otherwise give each process its own path=, or none."
    )


def holds_cache(path: Path) -> bool:
    return (path / _SETTINGS).exists()


def sparse_bytes(folder: Path) -> int:
    files = [path.stat() for path in folder.rglob("*")]
    return sum(max(0, f.st_size - 512 * f.st_blocks) for f in files if hasattr(f, "st_blocks"))


class Folder:
    """Locked before Edge sees it, because Edge's own refusal of a second opener harms the first."""

    def __init__(self, path: Path | None) -> None:
        self.temporary = path is None
        if path is None:
            _remove_abandoned()
            path = Path(tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX))
        self.path = path
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(path / _LOCK, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise held_elsewhere(path) from None

    def exists(self) -> bool:
        return holds_cache(self.path)

    def read_settings(self) -> Payload:
        try:
            return dict(json.loads((self.path / _SETTINGS).read_text("utf-8")))
        except (ValueError, TypeError) as error:
            raise StoreRefused(f"{self.path / _SETTINGS} is damaged: {error}") from error

    def write_settings(self, settings: Payload) -> None:
        draft = self.path / f"{_SETTINGS}.new"
        with open(draft, "w", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)) as file:
            json.dump(settings, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / _SETTINGS)

    def shard_path(self, generation: int) -> Path:
        return self.path / f"{_SHARD_PREFIX}{generation}"

    def remove_shards(self, *, keep: int | None) -> None:
        for path in self.path.glob(f"{_SHARD_PREFIX}*"):
            if keep is None or path != self.shard_path(keep):
                shutil.rmtree(path)

    def require_space(self, needed: int = RESERVED_BYTES) -> None:
        if (free := shutil.disk_usage(self.path).free) < needed:
            raise StoreError(
                f"The disk under {self.path} is nearly full: {free >> 20} MB are free, and "
                f"{needed >> 20} MB are needed."
            )

    def drop_inherited_locks(self) -> None:
        """In a forked child: its copies of our lock and Edge's would outlive the owner's."""
        locked = [self.path / _LOCK, *self.path.glob(f"{_SHARD_PREFIX}*/wal")]
        files = [path.stat() for path in locked if path.exists()]
        with open(os.devnull) as nothing:
            for descriptor in map(int, os.listdir("/dev/fd")):
                with suppress(OSError):  # the listing's own descriptor is closed by now
                    if any(os.path.samestat(os.fstat(descriptor), file) for file in files):
                        os.dup2(nothing.fileno(), descriptor, inheritable=False)

    def release(self) -> None:
        self._lock.release()
        if self.temporary:
            shutil.rmtree(self.path, ignore_errors=True)


def _remove_abandoned() -> None:
    """Remove temporary stores whose process was killed."""
    for path in Path(tempfile.gettempdir()).glob(f"{_TEMPORARY_PREFIX}*"):
        with suppress(OSError):  # in use, another user's, or just removed
            # Settings are written under the lock. Without them the owner may be about to take it.
            settled = holds_cache(path) or time.time() - path.stat().st_mtime > 3600
            if settled and not path.is_symlink():
                with FileLock(path / _LOCK, mode=0o600, blocking=False):
                    shutil.rmtree(path)
