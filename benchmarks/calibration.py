"""Does `partcache calibrate` keep its bound? Calibrates on one half and counts on the other.

    python benchmarks/calibration.py DATA_FOLDER

Each pair is scored once and then split many times. Files that the folder lacks are skipped.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from partcache import SemanticCache
from partcache._embedder import Embedder
from partcache._evaluation.bound import LEVELS, Scored, Served, certify, served
from partcache._evaluation.calibrating import score
from partcache._evaluation.sandbox import sandbox
from partcache._files import LogRecord, read_log, read_pairs

LIMITS = {
    "support_pairs": (0.05,),
    "paws_wiki": (0.05, 0.10),
    "spider": (0.02, 0.05),
    "comqa": (0.05, 0.10),
}
TRAFFIC = ("spider", "comqa")
COLUMNS = (
    *("Data", "Pairs", "Limit", "Halves calibrated", "Wrong on held-out"),
    *("Over the limit, held-out", "Over the limit, all pairs", "Without the bound"),
)

Labelled = tuple[str, str, bool]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=1000)
    args = parser.parse_args()
    paths = [path for name in LIMITS if (path := args.data / f"{name}.jsonl").exists()]
    if not paths:
        parser.error(f"{args.data} has none of {', '.join(LIMITS)} as .jsonl")
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    with sandbox({}) as cache:
        for path in paths:
            pairs = list(scored_pairs(cache, path))
            for limit in LIMITS[path.stem]:
                figures = held_out(pairs, limit, args.splits)
                print_row([f"`{path.stem}`", f"{len(pairs):,}", f"{limit:.0%}", *figures])


def scored_pairs(cache: SemanticCache, path: Path) -> Iterator[Scored]:
    if path.stem in TRAFFIC:
        labelled = list(nearest_earlier(path, Embedder(cache.options)))
    else:
        labelled = [(pair.a, pair.b, bool(pair.same)) for pair in read_pairs(path)]
    for pair in tqdm(dict.fromkeys(labelled), path.stem, disable=None):
        if scored := score(cache, *pair):
            yield scored


def nearest_earlier(path: Path, embedder: Embedder) -> Iterator[Labelled]:
    """Each question of shuffled traffic, beside the most similar earlier one of its tenant."""
    by_tenant: dict[str | None, list[LogRecord]] = defaultdict(list)
    for record in read_log(path):
        by_tenant[record.request.tenant].append(record)
    for records in by_tenant.values():
        random.Random(0).shuffle(records)
        vectors = np.array([embedder.embed([record.prompt])[0] for record in records], np.float32)
        for index, asked in enumerate(records[1:], 1):
            stored = records[int((vectors[:index] @ vectors[index]).argmax())]
            same_answer = bool(asked.answers) and set(asked.answers) == set(stored.answers)
            yield stored.prompt, asked.prompt, stored.group == asked.group or same_answer


def held_out(pairs: Sequence[Scored], limit: float, splits: int) -> list[str]:
    def over(result: Served) -> bool:
        return result.wrong > limit * result.hits

    tested, over_on_all, over_when_naive = [], 0, 0
    for seed in range(splits):
        shuffled = random.Random(seed).sample(pairs, len(pairs))
        first, second = shuffled[::2], shuffled[1::2]
        if chosen := certify(first, limit):
            tested.append(served(second, chosen.strictness))
            over_on_all += over(served(pairs, chosen.strictness))
        # The obvious rule: the loosest level whose observed rate is within the limit.
        naive = next((level for level in LEVELS[::-1] if not over(served(first, level))), None)
        over_when_naive += naive is not None and over(served(second, naive))
    rates = [result.wrong / max(1, result.hits) for result in tested]
    return [
        "<1%" if 0 < len(tested) < splits / 100 else f"{len(tested) / splits:.0%}",
        f"{fmean(rates):.1%}" if rates else "-",
        *(f"{n / splits:.1%}" for n in (sum(map(over, tested)), over_on_all, over_when_naive)),
    ]


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
