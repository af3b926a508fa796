"""The default embedder and cross-encoder, on ONNX Runtime.

On first use each model is downloaded and compiled into an int8 graph (`compile/`), which later
starts load from the user's cache folder. Importing this package loads no model library.
"""

import os
import threading
from functools import cache
from pathlib import Path

from partcache._models.cross_encoder import CrossEncoder
from partcache._models.minilm import MiniLM
from partcache._models.session import usable_cores
from partcache._models.sources import ModelError

__all__ = [
    "CrossEncoder",
    "MiniLM",
    "ModelError",
    "load_cross_encoder",
    "load_embedder",
    "usable_cores",
]

_shared_embedder = cache(MiniLM)
_shared_cross_encoder = cache(CrossEncoder)
_locks: dict[int, threading.Lock] = {}


def load_embedder(folder: Path | None = None, *, threads: int = 1) -> MiniLM:
    """Return this process's embedder for a local folder, or for the pinned download."""
    with _loading():
        return _shared_embedder(_absolute(folder), threads)


def load_cross_encoder(
    folder: Path | None = None, *, adapter: Path | None = None, threads: int = 1
) -> CrossEncoder:
    """Return this process's cross-encoder for a local folder, or for the pinned download."""
    with _loading():
        return _shared_cross_encoder(_absolute(folder), _absolute(adapter), threads)


def _loading() -> threading.Lock:
    """One lock for each process, since a forked child may inherit its parent's while held."""
    return _locks.setdefault(os.getpid(), threading.Lock())


def _absolute(path: Path | None) -> Path | None:
    return None if path is None else path.expanduser().resolve()
