"""Files of pairs for people to label, which `calibrate` reads back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Unpack

from partcache._cache import SemanticCache
from partcache._files import private_file, write_csv
from partcache._removal import Selector

_TO_LABEL = ("a", "b", "same", "route")
_RECORDED = (
    *("tenant", "source", "accepted", "confidence", "similarity"),
    *("cached_answer", "model_answer", "answers_agree"),
)


def export_pairs(cache: SemanticCache, path: str | Path, **selector: Unpack[Selector]) -> int:
    """Write the pairs that a cache has recorded to a .csv or .jsonl file, and count them.

    It acts on one tenant, named or in scope, unless `all_tenants=True`.
    """
    recorded = cache.recorded_pairs(**selector)

    def rows() -> Iterator[Sequence[object]]:
        for pair in recorded:
            if pair.stored_question != pair.asked_question:  # shadow mode records exact hits too
                details = (getattr(pair, name) for name in _RECORDED)
                yield pair.stored_question, pair.asked_question, None, pair.route, *details

    return write_pairs(path, _RECORDED, rows())


def check_pairs_file(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".csv", ".jsonl"):
        raise ValueError(f"The file of pairs must end in .csv or .jsonl, and {path} does not.")
    if Path(path).exists():
        raise ValueError(f"{path} exists and may hold labels. Remove it or choose another name.")


def write_pairs(path: str | Path, details: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Each row holds a, b, the label and the route, then its `details`. No rows, no file."""
    check_pairs_file(path)
    rows = iter(rows)
    if (first := next(rows, None)) is None:
        return 0
    rows = chain([first], rows)
    header = (*_TO_LABEL, *details)
    if Path(path).suffix.lower() == ".csv":
        return write_csv(path, header, rows)
    count = 0
    with private_file(path) as file:
        for row in rows:
            file.write(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n")
            count += 1
    return count
