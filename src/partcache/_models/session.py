"""An ONNX Runtime session that sleeps when idle, is shared by threads and survives a fork."""

from __future__ import annotations

import os
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


class Session:
    def __init__(self, graph: Path, threads: int) -> None:
        self._graph = graph
        self._threads = threads
        self._runs_in_flight: list[None] = []  # a list, because append and pop are atomic
        self._runtime = self._open()
        self.metadata: dict[str, str] = self._runtime.get_modelmeta().custom_metadata_map
        self.width: int = self._runtime.get_outputs()[0].shape[-1]
        _sessions.add(self)

    def run(self, sequences: list[list[int]]) -> NDArray[np.float32]:
        """Return one row for each sequence of token ids.

        Each runs alone: a batch would share one quantisation range, so that a result would
        depend on its neighbours.
        """
        import numpy as np

        rows = np.empty((len(sequences), self.width), np.float32)
        self._runs_in_flight.append(None)
        try:
            if self._runtime is None:
                self._runtime = self._open()
            for row, ids in zip(rows, sequences, strict=True):
                row[:] = self._runtime.run(["output"], {"ids": np.array([ids], np.int64)})[0]
        finally:
            self._runs_in_flight.pop()
        return rows

    def _open(self) -> Any:
        # Its official builds report usage over the network unless told otherwise before import.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # The graph is written in its final form.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def _after_fork(self) -> None:
        """Drop a runtime whose workers, or whose locks' holders, stayed in the parent."""
        if self._threads > 1 or self._runs_in_flight:
            import ctypes

            # Its destructor would wait for those threads, so it must never run, even at exit.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._runtime))
            self._runtime = None
            self._runs_in_flight.clear()


def _after_fork() -> None:
    for session in _sessions:
        session._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
