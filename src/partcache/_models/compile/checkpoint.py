"""Reads a safetensors checkpoint, one tensor at a time, with an adapter merged in.

In an adapter, `NAME.lora_a` and `NAME.lora_b` add b @ a to the tensor NAME, and a key NAME
replaces it. The metadata `layers` keeps only the first layers, and `labels` renames the outputs.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from partcache._models.compile.graph import Array

_BLOCK_ROWS = 1024


class Checkpoint:
    def __init__(self, base: Path, adapter: Path | None) -> None:
        self._base = base
        self._changes: dict[str, Array] = {}
        self.adapter_metadata: dict[str, str] = {}
        if adapter is not None:
            with _open(adapter) as file:
                self._changes = {
                    name: file.get_tensor(name).astype(np.float32) for name in list(file.keys())
                }
                self.adapter_metadata = file.metadata() or {}
            self._check_adapter()

    def __call__(self, name: str) -> Array:
        return np.concatenate(list(self.blocks(name)))

    def blocks(self, name: str) -> Iterator[Array]:
        """Yield a tensor's rows in blocks, so that the word table is never in memory whole."""
        with _open(self._base) as file:
            rows = (
                len(self._changes[name])
                if name in self._changes
                else file.get_slice(name).get_shape()[0]
            )
        for start in range(0, rows, _BLOCK_ROWS):
            yield self._rows(name, slice(start, min(start + _BLOCK_ROWS, rows)))

    def _rows(self, name: str, rows: slice) -> Array:
        if name in self._changes:
            block = self._changes[name][rows]
        else:
            # Opened anew each time, because the pages of an open file stay resident.
            with _open(self._base) as file:
                block = file.get_slice(name)[rows].astype(np.float32)
        if f"{name}.lora_a" in self._changes:
            block = block + self._changes[f"{name}.lora_b"][rows] @ self._changes[f"{name}.lora_a"]
        return block

    def _check_adapter(self) -> None:
        with _open(self._base) as file:
            known = set(file.keys())
        for key in self._changes:
            name = key.removesuffix(".lora_a").removesuffix(".lora_b")
            if name not in known:
                raise ValueError(f"the adapter's {key} matches no tensor of the model")
            if name != key and not {f"{name}.lora_a", f"{name}.lora_b"} <= self._changes.keys():
                raise ValueError(f"the adapter's {key} lacks its other half")


def _open(path: Path) -> Any:
    return safe_open(path, framework="numpy")
