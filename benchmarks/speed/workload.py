"""The questions that every contestant gets, drawn from public data with a fixed seed."""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

PAIRS = Path(__file__).parents[1] / "matching/data/support_pairs.jsonl"
ANSWER = "Here is what you need to know about that. " * 12
PROBE_TENANT = "tenant-0"


@dataclass
class Workload:
    stored: list[str]
    """In the order in which they are written. The first ones have the paraphrases."""
    paraphrases: list[str]
    unseen: list[str]

    def tenant(self, index: int, tenants: int) -> str:
        return PROBE_TENANT if index < len(self.paraphrases) else f"tenant-{index % tenants}"


def load(data: Path, size: int) -> Workload:
    chance = random.Random(7)
    pairs = [row for row in _rows(PAIRS) if row["same"]]
    texts = {
        row["text"]
        for name in ("banking77", "clinc150", "bitext", "spider")
        for row in _rows(data / f"{name}.jsonl")
    }
    # Identifiers would split the partition and so make our search look faster.
    plain = sorted(text for text in texts if not re.search(r"[\d\"']", text))
    chance.shuffle(plain)
    stored = dict.fromkeys([pair["a"] for pair in pairs] + plain)
    while len(stored) < size:  # there are too few real questions, so the rest are two in one
        stored[" ".join(chance.sample(plain, 2))] = None
    unseen = list({row["group"]: row["text"] for row in _rows(data / "comqa.jsonl")}.values())
    return Workload(list(stored)[:size], [pair["b"] for pair in pairs], chance.sample(unseen, 200))


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
