"""Times a hit through each interface on small and large inputs, and the bulk operations.

python -m benchmarks.interfaces
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from langchain_core.caches import InMemoryCache
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from llama_index.core.llms import ChatMessage, MockLLM

from benchmarks.speed.workload import ANSWER, PAIRS
from langchain_partcache import CachedChatModel, PartitionedSemanticCache
from llama_index_partcache import CachedLLM
from partcache import Request, SemanticCache
from partcache.evaluation import replay
from tests.support.provider_stub import ProviderStub

QUESTION = "How do I reset my password?"
ENTRIES = 10_000
HISTORY = [
    (role, f"Turn {turn}. {ANSWER}") for turn in range(100) for role in ("user", "assistant")
]
INPUTS = {
    "one question": ([("user", QUESTION)], ANSWER),
    "100-turn history": ([*HISTORY, ("user", QUESTION)], ANSWER),
    "100 kB prompt": ([("user", f"{ANSWER}\n\n" * 200 + QUESTION)], ANSWER),
    "1 MB reply": ([("user", f"{QUESTION} In full.")], ANSWER * 2000),
}


class Answering(MockLLM):
    repeats: int = 1

    def _generate_text(self, length: int) -> str:
        return ANSWER * self.repeats


def interfaces(cache: SemanticCache, stub: ProviderStub, turns: list, answer: str) -> dict:
    ours, llama = PartitionedSemanticCache(cache), [ChatMessage(c, role=r) for r, c in turns]
    plain = [{"role": role, "content": content} for role, content in turns]
    fake = partial(FakeListChatModel, responses=[answer])
    openai = partial(ChatOpenAI, model="gpt-4o", base_url=stub.openai_url, api_key="none")
    stub.reset()
    stub.script(answer, answer, answer)
    wrapped = CachedChatModel(openai(temperature=0), ours)
    wrapped.invoke(turns)
    llm = CachedLLM(
        Answering(max_tokens=1).model_copy(update={"repeats": len(answer) // len(ANSWER)}), cache
    )
    return {
        "core": lambda: cache.get_or_call(Request(plain, model="m"), lambda: answer),
        "LangChain `invoke`, fake model": partial(fake(cache=ours).invoke, turns),
        "The same on `InMemoryCache`": partial(fake(cache=InMemoryCache()).invoke, turns),
        "LangChain `invoke`, `ChatOpenAI`": partial(openai(cache=ours).invoke, turns),
        "The same on `InMemoryCache` ": partial(openai(cache=InMemoryCache()).invoke, turns),
        "`CachedChatModel.stream`": lambda: list(wrapped.stream(turns)),
        "`CachedLLM.chat`": partial(llm.chat, llama),
        "`CachedLLM.stream_chat`": lambda: list(llm.stream_chat(llama)),
    }


def median_milliseconds(call: Callable[[], object]) -> float:
    times, deadline = [], time.monotonic() + 0.5
    while len(times) < 5 or time.monotonic() < deadline:
        times.append(seconds(call))
    return 1e3 * statistics.median(times)


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def time_hits() -> None:
    rows: dict[str, list[str]] = {}
    with SemanticCache(tenant="acme", token_encoding=None) as cache, ProviderStub() as stub:
        for turns, answer in INPUTS.values():
            for name, call in interfaces(cache, stub, turns, answer).items():
                call()
                before = cache.stats()
                rows.setdefault(name, []).append(f"{median_milliseconds(call):.2f}")
                after = cache.stats()
                assert (after.miss, after.bypass) == (before.miss, before.bypass), name
    print(f"| Exact hit, median ms | {' | '.join(INPUTS)} |\n{'|---' * (len(INPUTS) + 1)}|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def time_bulk_work(folder: Path) -> None:
    pairs = [json.loads(line) for line in PAIRS.read_text("utf-8").splitlines()]
    questions = [pair[side] for pair in pairs for side in "ab"]
    log = [(f"t{n // len(questions)}", questions[n % len(questions)]) for n in range(ENTRIES)]
    log_file = folder / "log.jsonl"
    log_file.write_text("".join(json.dumps({"tenant": t, "prompt": q}) + "\n" for t, q in log))
    answers = ((Request(q, model="m", tenant=tenant), ANSWER) for tenant, q in log)
    lines: list[str] = []
    with SemanticCache(token_encoding=None) as cache, SemanticCache() as other:
        work = {
            "`warm`": partial(cache.warm, answers),
            "`export_entries`": lambda: lines.extend(cache.export_entries(all_tenants=True)),
            "`import_entries`": partial(other.import_entries, lines),
            "`invalidate` one tenant's model": partial(cache.invalidate, tenant="t0", model="m"),
            "`clear` one tenant, rewriting the files": partial(other.clear, tenant="t0"),
            "`replay`": partial(replay, log_file),
        }
        print(f"\n| {ENTRIES:,} entries or lines | Seconds |\n|---|---|")
        for name, call in work.items():
            print(f"| {name} | {seconds(call):.2f} |", flush=True)


if __name__ == "__main__":
    time_hits()
    with tempfile.TemporaryDirectory() as scratch:
        time_bulk_work(Path(scratch))
