"""OpenTelemetry spans and metrics, where the program uses OpenTelemetry.

They hold no prompt, tenant or user, and every metric label has a bounded set of values.
"""

import sys
import time

from partcache._result import Provenance

_MAX_MODELS = 50


class Telemetry:
    def __init__(self) -> None:
        from opentelemetry import metrics, trace

        self._tracer = trace.get_tracer("partcache")
        meter = metrics.get_meter("partcache")
        self._lookups = meter.create_counter("partcache.lookups")
        self._faults = meter.create_counter("partcache.faults")
        self._tokens = meter.create_counter("partcache.tokens_saved")
        self._steps = meter.create_histogram("partcache.step.duration", unit="ms")
        self._models: set[str] = set()

    def looked_up(self, provenance: Provenance, model: str | None, seconds: float) -> None:
        if model is not None and len(self._models) < _MAX_MODELS:
            self._models.add(model)
        labels = {
            "status": provenance.status,
            "reason": provenance.reason,
            "model": model if model in self._models else "other",
        }
        self._lookups.add(1, labels)
        details = provenance.as_dict() | labels
        attributes = {f"partcache.{k}": value for k, value in details.items() if value is not None}
        started = time.time_ns() - int(seconds * 1e9)
        self._tracer.start_span("partcache.lookup", attributes=attributes, start_time=started).end()

    def timed(self, step: str, seconds: float) -> None:
        self._steps.record(1e3 * seconds, {"step": step})

    def saved(self, tokens: int) -> None:
        self._tokens.add(tokens)

    def fault(self, reason: str) -> None:
        self._faults.add(1, {"reason": reason})


def open_telemetry() -> Telemetry | None:
    """A program that has not imported OpenTelemetry has nowhere to export to, and pays nothing."""
    return (
        Telemetry()
        if {"opentelemetry.trace", "opentelemetry.metrics"} & sys.modules.keys()
        else None
    )
