"""Measure the cache on your own traffic. See docs/your-traffic.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from partcache._evaluation.calibrating import Calibrated, calibrate_pairs
from partcache._evaluation.findings import Replay
from partcache._evaluation.judge import same_text
from partcache._evaluation.labelling import export_pairs
from partcache._evaluation.replaying import replay_records
from partcache._files import read_log, read_pairs

__all__ = ["Calibrated", "Replay", "calibrate", "export_pairs", "replay", "same_text"]


def replay(log: str | Path, *, columns: Mapping[str, str] | None = None, **options: Any) -> Replay:
    """What a cache with these options would have done with a log. No model is called.

    It always runs on an empty, temporary store. `columns` maps a field, such as `prompt`, to the
    file's name for it. In `prices`, the name `*` stands for any model.
    """
    return replay_records(read_log(log, columns), Path(log).name, options)


def calibrate(
    pairs: str | Path,
    max_wrong: float = 0.01,
    *,
    columns: Mapping[str, str] | None = None,
    **options: Any,
) -> Calibrated:
    """For each route, the strictness with the most hits whose wrong rate is under `max_wrong`.

    The rate is the share of wrong answers among semantic hits, and the confidence is 95%. Give the
    `embedder`, `verifier`, `extractors` and `strictness` that production uses.
    """
    return calibrate_pairs(read_pairs(pairs, columns), max_wrong, options)
