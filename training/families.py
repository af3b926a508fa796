"""Families: a prompt, its rewordings and its near misses. See README.md for the format."""

import itertools
import random
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

Family = list[list[str]]
"""Groups of prompts that share an answer. The first group is the base prompt's."""

_LINE = re.compile(r"(?:([=!]) \w+: |(~) )(.+)")
_WORD = re.compile(r"\w+(?:['-]\w+)*")


class Pair(NamedTuple):
    a: str
    b: str
    same: bool


def read_families(path: Path) -> Iterator[Family]:
    for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8")):
        lines = [line for line in block.splitlines() if line.strip() and not line.startswith("# ")]
        if not lines:
            continue
        family = [[lines[0]]]
        for line in lines[1:]:
            parsed = _LINE.fullmatch(line)
            if parsed is None:
                raise ValueError(f"{path}: not a rewording or a near miss: {line!r}")
            if parsed[1] == "!":
                family.append([])
            family[0 if parsed[1] == "=" else -1].append(parsed[3])
        yield family


def sample_family(family: Family, rng: random.Random) -> Iterator[Pair]:
    """Most pairs that share an answer, and about as many that do not."""
    for group in family:
        for a, b in itertools.combinations(group, 2):
            if a == group[0] or rng.random() < 0.7:
                yield Pair(a, b, True)
    base, *rewordings = family[0]
    for group in family[1:]:
        yield Pair(base, rng.choice(group), False)
        yield Pair(rng.choice(rewordings or [base]), rng.choice(group), False)
        if carried := list(_carry_edit(base, group[0], rewordings)):
            rewording, edited = rng.choice(carried)
            yield Pair(edited, group[0], True)
            yield Pair(edited, rng.choice([base, rewording]), False)


def _carry_edit(base: str, near_miss: str, rewordings: list[str]) -> Iterator[tuple[str, str]]:
    """Repeats a near miss's one edit in each rewording that has the edited word too."""
    before, after = _WORD.findall(base), _WORD.findall(near_miss)
    edits = [op for op in SequenceMatcher(a=before, b=after).get_opcodes() if op[0] != "equal"]
    if len(edits) != 1:
        return
    kind, start, end, new_start, new_end = edits[0]
    if kind == "insert" and new_end - new_start == 1:  # a modifier goes with the word after it
        end, new_end = end + 1, new_end + 1
    old = " ".join(before[start:end])
    if kind == "delete" or start == 0 or len(old) < 4:
        return
    for rewording in rewordings:
        edited, count = re.subn(
            rf"(?<![\w-]){re.escape(old)}(?![\w-])", " ".join(after[new_start:new_end]), rewording
        )
        if count == 1:
            yield rewording, edited
