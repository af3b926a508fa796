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
        with _open(base) as file:
            names = file.keys()
            self._shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
        if adapter is not None:
            self._adapt(adapter)

    def __call__(self, name: str) -> Array:
        return np.concatenate(list(self.blocks(name)))

    def blocks(self, name: str) -> Iterator[Array]:
        """Yield a tensor's rows in blocks, so that the word table is never in memory whole."""
        rows = self._shapes[name][0]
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

    def _adapt(self, adapter: Path) -> None:
        with _open(adapter) as file:
            keys = file.keys()
            self._changes = {key: file.get_tensor(key).astype(np.float32) for key in keys}
            self.adapter_metadata = file.metadata() or {}
        if "classifier.weight" in self._changes:
            labels = len(self._changes["classifier.weight"])
            self._shapes["classifier.weight"] = (labels, self._shapes["classifier.weight"][1])
            self._shapes["classifier.bias"] = (labels,)
        for key, tensor in self._changes.items():
            name = key.removesuffix(".lora_a").removesuffix(".lora_b")
            if name not in self._shapes:
                raise ValueError(f"the adapter's {key} matches no tensor of the model")
            if not np.isfinite(tensor).all():
                raise ValueError(f"the adapter's {key} is not finite")
            shape = tensor.shape if key == name else self._low_rank_shape(name)
            if shape != self._shapes[name]:
                raise ValueError(
                    f"the adapter's {name} has shape {shape}, not {self._shapes[name]}"
                )

    def _low_rank_shape(self, name: str) -> tuple[int, ...]:
        a, b = self._changes.get(f"{name}.lora_a"), self._changes.get(f"{name}.lora_b")
        if a is None or b is None:
            raise ValueError(f"the adapter needs both lora_a and lora_b for {name}")
        return (*b.shape[:1], *a.shape[1:])


def _open(path: Path) -> Any:
    return safe_open(path, framework="numpy")
