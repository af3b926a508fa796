"""Writes ten times the cap into an embedded store, and watches memory, disk and the slowest call.

    python -m benchmarks.churn [--cap 10000]

Random vectors stand in for the embedder, whose time is not what is being watched.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.speed.trial import resident_megabytes
from benchmarks.speed.workload import ANSWER
from partcache import Request, SemanticCache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=10_000)
    cap = parser.parse_args().cap
    chance = np.random.default_rng(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        SemanticCache(
            path=folder,
            max_entries=cap,
            embedder=lambda texts: chance.standard_normal((len(texts), 384)),
            verifier=lambda *_: 0.0,
            token_encoding=None,
        ) as cache,
    ):
        print("| Writes | Resident MB | Disk MB | Slowest call, ms |\n|---|---|---|---|")
        for lap in range(1, 11):
            slowest = 0.0
            for number in range((lap - 1) * cap, lap * cap):
                request = Request(f"Where is order {number}?", model="m", tenant=f"t{number % 100}")
                started = time.perf_counter()
                cache.get_or_call(request, lambda: ANSWER)
                slowest = max(slowest, time.perf_counter() - started)
            memory, disk = resident_megabytes(), _megabytes_under(Path(folder))
            print(
                f"| {lap * cap:,} | {memory:.0f} | {disk:.0f} | {1e3 * slowest:.0f} |", flush=True
            )


def _megabytes_under(folder: Path) -> float:
    try:
        return sum(path.stat().st_blocks for path in folder.rglob("*")) * 512 / 2**20
    except FileNotFoundError:  # a compaction has just removed the old shard
        return _megabytes_under(folder)


if __name__ == "__main__":
    main()
