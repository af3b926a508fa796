"""The user's cache of compiled models: built once, published atomically, checked at each start."""

import json
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from partcache._models.sources import ModelError, combined_digest

BUILDER_VERSION = 2
"""Raise this whenever `compile/` would write something different."""

GRAPH = "model.onnx"
VOCABULARY = "vocabulary"
_CHECKSUMS = "checksums.json"


def prepared(name: str, digests: list[str], build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for these inputs, building it unless it is intact."""
    folder = _home() / "models" / f"{name}-{combined_digest([*digests, str(BUILDER_VERSION)])}"
    if not _intact(folder):
        try:
            _build_once(folder, build)
        except ModelError:
            raise
        except OSError as error:
            raise ModelError(
                f"Could not write the {name} model to {folder.parent} ({error}). "
                "Set PARTCACHE_HOME to a writable folder."
            ) from error
        except Exception as error:  # each file format's parser has error types of its own
            raise ModelError(f"The files given are not a usable {name} model: {error!r}") from error
    return folder


def _home() -> Path:
    if home := os.environ.get("PARTCACHE_HOME"):
        return Path(home).expanduser().resolve()
    from platformdirs import user_cache_path

    return user_cache_path("partcache", appauthor=False)


def _build_once(folder: Path, build: Callable[[Path], None]) -> None:
    from filelock import FileLock

    folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _intact(folder):
            return
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)  # left by a build that was killed
        draft.mkdir(mode=0o700)
        try:
            build(draft)
            checksums = {path.name: _checksum(path) for path in draft.iterdir()}
            (draft / _CHECKSUMS).write_text(json.dumps(checksums))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _intact(folder: Path) -> bool:
    try:
        checksums = dict(json.loads((folder / _CHECKSUMS).read_bytes()))
        return GRAPH in checksums and all(
            _checksum(folder / name) == checksum for name, checksum in checksums.items()
        )
    except (OSError, TypeError, ValueError):
        return False


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            checksum = zlib.crc32(block, checksum)
    return checksum
