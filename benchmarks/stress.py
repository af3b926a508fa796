"""Mixed operations from threads and tasks over 100 tenants. No answer may cross a partition.

    python -m benchmarks.stress [--operations 1000000] [--url URL]

The embedder maps everything to one vector and the verifier accepts every match, so that nothing
but the partition stands between tenants.
"""

import argparse
import asyncio
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from partcache import Request, Result, SemanticCache, current_scope, scope

THREADS, TASKS = 4, 16
WORDINGS = ("Where is order {}?", "Where can I find order {}?", "Where did order {} go?")


class Traffic:
    def __init__(self, cache: SemanticCache, seed: int) -> None:
        self.cache, self.chance = cache, random.Random(seed)
        self.outcomes: Counter[str] = Counter()

    def identity(self) -> dict:
        user = self.chance.choice([None, "ann", "bo"])
        return {"tenant": f"tenant-{self.chance.randrange(100)}", "user": user}

    def next_request(self) -> tuple[Request, str]:
        """A request, and the only answer that is right for it. Now and then, a removal first."""
        chance, here = self.chance, current_scope()
        model, order = chance.choice(["small", "large"]), chance.randrange(10, 30)
        if (roll := chance.random()) < 0.002:
            self.outcomes["removed"] += self.cache.invalidate(model=model)
        elif roll < 0.00202:
            self.outcomes["removed"] += self.cache.clear()
        request = Request(chance.choice(WORDINGS).format(order), model=model)
        return request, f"{here.tenant} {here.user} {model} {order}"

    def check(self, result: Result, right: str) -> None:
        self.outcomes[result.status if result.text == right else "CROSSED"] += 1

    def run(self, operations: int) -> Counter[str]:
        for _ in range(operations):
            with scope(**self.identity()):
                request, right = self.next_request()
                self.check(self.cache.get_or_call(request, lambda right=right: right), right)
        return self.outcomes

    async def arun(self, operations: int) -> Counter[str]:
        for _ in range(operations):
            with scope(**self.identity()):
                request, right = self.next_request()
                result = await self.cache.aget_or_call(request, lambda a=right: asyncio.sleep(0, a))
                self.check(result, right)
        return self.outcomes


async def stress(cache: SemanticCache, operations: int) -> Counter[str]:
    with ThreadPoolExecutor(THREADS) as pool:
        threads = [
            asyncio.wrap_future(pool.submit(Traffic(cache, seed).run, operations // 2 // THREADS))
            for seed in range(THREADS)
        ]
        tasks = [Traffic(cache, -seed - 1).arun(operations // 2 // TASKS) for seed in range(TASKS)]
        return sum(await asyncio.gather(*threads, *tasks), Counter())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--url", help="a Qdrant server; the collection is partcache-stress")
    arguments = parser.parse_args()
    started = time.monotonic()
    with SemanticCache(
        url=arguments.url,
        collection="partcache-stress",
        embedder=lambda texts: [[1.0] * 8] * len(texts),
        verifier=lambda *_: 1.0,
        max_entries=10_000,
        token_encoding=None,
    ) as cache:
        outcomes = asyncio.run(stress(cache, arguments.operations))
        print(f"{dict(outcomes)}, {cache.stats().error} faults, {time.monotonic() - started:.0f} s")
    raise SystemExit(1 if outcomes["CROSSED"] or not outcomes["semantic"] else 0)


if __name__ == "__main__":
    main()
