"""One contestant in one setting. The benchmark runs each trial in a process of its own."""

import asyncio
import json
import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchmarks.speed.contestants import RIVALS, Partcache, rival_embedder
from benchmarks.speed.workload import Workload

CALLERS = 32


def timed(work: Callable[[str], str | None], questions: Iterable[str]) -> dict[str, list[float]]:
    """Milliseconds, by outcome."""
    times = defaultdict(list)
    for question in questions:
        started = time.perf_counter()
        outcome = work(question)
        times[outcome or "none"].append(1e3 * (time.perf_counter() - started))
    return times


def latency(cache: Any, workload: Workload) -> dict[str, list[float]]:
    count = len(workload.paraphrases)
    timed(cache.get, (f"{question} please" for question in workload.unseen[:20]))
    exact = timed(cache.get, workload.stored[:count])
    first, again = (timed(cache.get, workload.paraphrases) for _ in range(2))
    missed = timed(cache.miss_and_put, workload.unseen)
    semantic = ("hit", "rules", "cross-encoder")
    return {
        "exact hit": exact["exact"] + exact["hit"],
        "first paraphrase": [ms for outcome in semantic for ms in first[outcome]],
        "first paraphrase, cross-encoder": first["cross-encoder"],
        "first paraphrase, rules alone": first["rules"],
        "repeated paraphrase": [ms for outcome in semantic for ms in again[outcome]],
        "miss and store": missed["far"],
        "miss after verifying, and store": missed["near"],
    }


async def concurrency(cache: Any, workload: Workload) -> dict[str, Any]:
    waiting, stalls = list(workload.paraphrases), []

    async def caller() -> None:
        while waiting:
            await cache.aget(waiting.pop())
            await asyncio.sleep(0)  # as a server does between requests

    async def watch_the_loop() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            stalls.append(1e3 * (time.perf_counter() - before) - 1)

    await cache.aget(workload.unseen[0])
    watcher, started = asyncio.create_task(watch_the_loop()), time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    per_second = len(workload.paraphrases) / (time.perf_counter() - started)
    watcher.cancel()
    return {"lookups a second": per_second, "event loop stall": stalls}


def resident_megabytes() -> float:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


def main(setting: dict[str, Any]) -> dict[str, Any]:
    scratch, folder = Path(setting["scratch"]), Path(setting["folder"])
    if setting["name"] == "partcache":
        cache: Any = Partcache(folder, setting["threads"])
    else:
        embed = rival_embedder(setting["embedder"], setting["threads"])
        cache = RIVALS[setting["name"]](folder, embed)
    if setting["work"] == "start":
        if setting["name"] != "partcache":  # ours opens a full store; a rival loads nothing
            cache.put("How do I remove a user from my workspace?")
        assert cache.get("How can I remove a user from my workspace?") not in (None, "exact")
        return {"seconds to first hit": time.time() - setting["launched"]}

    workload = pickle.loads((scratch / "workload.pickle").read_bytes())
    if setting["name"] != "partcache":
        import numpy as np

        vectors = np.load(scratch / "vectors.npy")
        questions = enumerate(workload.stored[: setting["size"]])
        cache.fill([(workload.tenant(i, setting["tenants"]), q, vectors[i]) for i, q in questions])
        del vectors
    del workload.stored[len(workload.paraphrases) :]
    if setting["work"] == "concurrency":
        return asyncio.run(concurrency(cache, workload))
    return latency(cache, workload) | {"resident MB": resident_megabytes()}


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
