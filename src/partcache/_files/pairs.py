"""Pairs of prompts, labelled with whether one answer serves both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from partcache._files.table import Columns, Row, read_rows

PAIR_COLUMNS: Columns = {
    "a": ("a", "stored", "stored_question", "prompt_a", "question1", "sentence1", "text1"),
    "b": ("b", "asked", "asked_question", "prompt_b", "question2", "sentence2", "text2"),
    "same": ("same", "label", "is_duplicate", "duplicate"),
    "route": ("route",),
    "kind": ("kind", "category"),
}
_LABELS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)


@dataclass(frozen=True)
class Pair:
    line: int
    a: str
    """The prompt whose answer is stored."""
    b: str
    same: bool | None
    """None: not labelled yet."""
    route: str | None = None
    kind: str | None = None


def read_pairs(path: str | Path, named: Mapping[str, str] | None = None) -> Iterator[Pair]:
    for row in read_rows(path, PAIR_COLUMNS, ("a", "b"), named):
        a, b = str(row.text("a")), str(row.text("b"))
        yield Pair(row.line, a, b, _label(row), row.name("route"), row.name("kind"))


def _label(row: Row) -> bool | None:
    label = row.name("same")
    if label is not None and label.lower() not in _LABELS:
        raise row.error(f"same is {label[:40]!r}. Write yes or no, true or false, or 1 or 0")
    return None if label is None else _LABELS[label.lower()]
