"""Times partcache beside GPTCache and mneme in one run. See docs/speed.md for the method."""

import argparse
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from tqdm import tqdm

from benchmarks.speed import workload as workloads
from benchmarks.speed.contestants import RIVALS, Partcache
from partcache._matching import search_text
from partcache._models import load_embedder

MANY_TENANTS = 1000
CONTESTANTS = {"partcache": ("partcache", "ours")} | {
    f"{name}{suffix}": (name, embedder)
    for embedder, suffix in (("sentence-transformers", ""), ("ours", ", our embedder"))
    for name in RIVALS
}


class Benchmark:
    def __init__(self, data: Path, scratch: Path, largest: int, threads: list[int]) -> None:
        self._scratch, self._threads = scratch, threads
        self._workload = workloads.load(data, largest)
        (scratch / "workload.pickle").write_bytes(pickle.dumps(self._workload))
        # Filling is not timed, so everyone is filled from vectors that are made once.
        model = load_embedder()
        texts = [search_text(question) for question in self._workload.stored]
        vectors = np.stack([model.embed([text])[0] for text in tqdm(texts, "Embedding")])
        np.save(scratch / "vectors.npy", vectors)
        known = dict(zip(texts, vectors, strict=True))
        self._embedder = SimpleNamespace(
            fingerprint=model.fingerprint,
            embed=lambda texts: [known[t] if t in known else model.embed([t])[0] for t in texts],
        )
        self._filled: dict[int, int] = {}

    def measure(self, label: str, work: str, size: int, tenants: int) -> dict[str, Any]:
        """Each figure from whichever thread setting is best for it."""
        trials = [self._trial(label, work, size, tenants, threads) for threads in self._threads]
        if work == "concurrency":
            return max(trials, key=lambda trial: trial["lookups a second"])
        return {row: min((t[row] for t in trials), key=_median) for row in trials[0]}

    def _trial(self, label: str, work: str, size: int, tenants: int, threads: int) -> Any:
        name, embedder = CONTESTANTS[label]
        folder = self._scratch / "trial"
        shutil.rmtree(folder, ignore_errors=True)
        if name == "partcache":
            subprocess.run(["cp", "-a", self._our_store(size, tenants), folder], check=True)
            os.sync()
        setting = {"name": name, "embedder": embedder, "work": work, "threads": threads}
        setting |= {"size": size, "tenants": tenants, "launched": time.time()}
        setting |= {"scratch": str(self._scratch), "folder": str(folder)}
        command = [sys.executable, "-m", "benchmarks.speed.trial", json.dumps(setting)]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{label} failed:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])

    def _our_store(self, size: int, tenants: int) -> Path:
        """Grown from the previous size, so sizes must come in ascending order."""
        folder, filled = self._scratch / f"ours-{tenants}", self._filled.get(tenants, 0)
        if filled < size:
            ours = Partcache(folder, 1, embedder=self._embedder, ttl=None)
            tenant, stored = self._workload.tenant, self._workload.stored
            requests = (ours.request(stored[i], tenant(i, tenants)) for i in range(filled, size))
            with ours.cache:
                ours.cache.warm((request, workloads.ANSWER) for request in requests)
            self._filled[tenants] = size
        return folder


def _median(figure: float | list[float]) -> float:
    return float(np.median(figure)) if figure != [] else 0.0


def _cell(figure: float | list[float] | None) -> str:
    if not figure:
        return ""
    if isinstance(figure, list):
        return "{:.3g} / {:.3g} ({})".format(*np.percentile(figure, [50, 99]), len(figure))
    return f"{figure:.4g}"


def print_table(title: str, columns: dict[str, dict[str, Any]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(_cell(c[row]) for c in columns.values())} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public traffic files")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    arguments = parser.parse_args()
    sizes = sorted(arguments.sizes)
    print("Times are p50 / p99 in milliseconds, with the number of calls.")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments.data, Path(scratch), sizes[-1], arguments.threads)

        def table(title: str, work: str, size: int, tenants: int) -> None:
            labels = [n for n in arguments.only if tenants == 1 or "GPTCache" not in n]
            print_table(title, {n: benchmark.measure(n, work, size, tenants) for n in labels})

        for size in sizes:
            table(f"{size:,} entries, one partition", "latency", size, 1)
            table(f"{size:,} entries, {MANY_TENANTS:,} tenants", "latency", size, MANY_TENANTS)
            if size == sizes[len(sizes) // 2]:
                table(f"{size:,} entries, 32 async callers", "concurrency", size, 1)
                table(f"{size:,} entries, new process", "start", size, 1)


main()
