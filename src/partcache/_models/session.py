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
_runs_in_flight: list[None] = []  # a list, because append and pop are atomic


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Session:
    """A run that is alone takes `threads` threads. Runs side by side do more with one each."""

    def __init__(self, graph: Path, threads: int) -> None:
        self._graph = graph
        self._threads = min(threads, usable_cores())
        self._runtimes = {count: self._open(count) for count in {1, self._threads}}
        self.metadata: dict[str, str] = self._runtimes[1].get_modelmeta().custom_metadata_map
        self.width: int = self._runtimes[1].get_outputs()[0].shape[-1]
        _sessions.add(self)

    def run(self, sequences: list[list[int]]) -> NDArray[np.float32]:
        """Return one row for each sequence of token ids.

        Each runs alone: a batch would share one quantisation range, so that a result would
        depend on its neighbours.
        """
        import numpy as np

        rows = np.empty((len(sequences), self.width), np.float32)
        _runs_in_flight.append(None)
        try:
            if not self._runtimes:
                self._runtimes = {1: self._open(1)}
            for row, ids in zip(rows, sequences, strict=True):
                runtime = self._runtimes[self._threads if len(_runs_in_flight) == 1 else 1]
                row[:] = runtime.run(["output"], {"ids": np.array([ids], np.int64)})[0]
        finally:
            _runs_in_flight.pop()
        return rows

    def _open(self, threads: int) -> Any:
        # Its official builds report usage over the network unless told otherwise before import.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # The graph is written in its final form.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def _after_fork(self) -> None:
        """Drop the runtimes whose workers, or whose locks' holders, stayed in the parent."""
        import ctypes

        # Their destructors would wait for those threads, so they must never run, even at exit.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._runtimes))
        usable = 1 in self._runtimes and not _runs_in_flight
        self._runtimes = {1: self._runtimes[1]} if usable else {}
        self._threads = 1  # forked workers have the other cores


def _after_fork() -> None:
    for session in _sessions:
        session._after_fork()
    _runs_in_flight.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
