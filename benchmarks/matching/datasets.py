"""Reads pair files and traffic files as sessions: questions put to one empty cache, in order."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OWN_DATA = Path(__file__).parent / "data"
PUBLIC_FILES = (
    "spider",
    "comqa",
    "banking77",
    "ambigqa_contrast",
    "paws_wiki",
    "pawsx_de",
    "pawsx_zh",
)
SEED = 0


@dataclass(frozen=True)
class Question:
    text: str
    answers: frozenset[str]
    """Two questions may share a reply if they have one of these labels in common."""
    kind: str = "all"


@dataclass(frozen=True)
class Dataset:
    name: str
    sessions: list[list[Question]]
    is_pairs: bool
    rows_in_file: int


def load(path: Path, most_pairs: int | None = None) -> Dataset:
    """Rows are {"a", "b", "same", "kind"} or {"text", "group", "scope", "answer"}."""
    with path.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if line.strip()]
    random.Random(SEED).shuffle(rows)
    if "a" in rows[0]:
        return Dataset(path.stem, [_pair(row) for row in rows[:most_pairs]], True, len(rows))
    scopes = defaultdict(list)
    for row in rows:
        labels = {f"group {row['group']}"}
        if row.get("answer"):
            labels.add(f"answer {row['answer']}")
        scopes[row.get("scope")].append(Question(row["text"], frozenset(labels)))
    return Dataset(path.stem, list(scopes.values()), False, len(rows))


def _pair(row: dict[str, Any]) -> list[Question]:
    kind = row.get("kind", "valid" if row["same"] else "trap")
    return [
        Question(row["a"], frozenset("a")),
        Question(row["b"], frozenset("a" if row["same"] else "b"), kind),
    ]
