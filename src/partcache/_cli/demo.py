"""`partcache demo`: traffic through LangChain, on the real store and models."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from itertools import chain, islice
from pathlib import Path

from partcache import Provenance, Reply, Request, SemanticCache, scope
from partcache._cli.arguments import Subparsers, add_columns, add_command
from partcache._cli.demo_report import COSINE_THRESHOLD, Decision, Summary, print_report
from partcache._cli.exits import Exit
from partcache._embedder import Embedder
from partcache._entry import storable
from partcache._evaluation.sandbox import sandbox
from partcache._files import FileError, LogRecord, read_log
from partcache._terminal import checked_rows, print_json, say

_SUPPORT_TRAFFIC = Path(__file__).with_name("demo_traffic.jsonl")
_MOST_DECISIONS_SHOWN = 50
_UNSCRIPTED_ANSWER = "This is the stand-in model's answer."

Ask = Callable[[Request, Reply], Provenance]


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "demo", _demo, "watch the cache decide, with no key or server")
    parser.add_argument("--traffic", type=Path, metavar="FILE", help="send your own prompts")
    add_columns(parser)


def _demo(args: argparse.Namespace) -> Exit:
    try:
        # By name, because the core depends on no framework.
        assistant = import_module("langchain_partcache.demo").assistant
    except ModuleNotFoundError as error:
        say(f"partcache: {error}")
        return Exit.UNAVAILABLE
    path, own = args.traffic or _SUPPORT_TRAFFIC, args.traffic is not None
    records = checked_rows(lambda: read_log(path, {"time": ""} | dict(args.column)), path, "Asking")
    with sandbox({"ttl": None}) as cache, assistant(cache) as ask:
        decisions = _sent(records, ask, path)
        first = list(islice(decisions, _MOST_DECISIONS_SHOWN + 1))
        summary = Summary.of(chain(first, decisions), cache.stats)
        shown = list(_compared(first, cache)) if len(first) <= _MOST_DECISIONS_SHOWN else []
    if args.json:
        print_json(vars(summary) | {"decisions": [decision.as_dict() for decision in shown]})
    else:
        print_report(shown, summary, own_traffic=own)
    return Exit.OK


def _sent(records: Iterable[LogRecord], ask: Ask, path: Path) -> Iterator[Decision]:
    for number, record in enumerate(records, 1):
        request = record.request_for("demo", "stand-in")
        script = Reply(record.answer or _UNSCRIPTED_ANSWER, usage=record.usage)
        with scope(route=record.route):
            started = time.perf_counter()
            try:
                provenance = ask(request, script)
            except (KeyError, TypeError, ValueError) as error:
                cause = str(error).partition("\n")[0][:200].rstrip(".")
                raise FileError(path, record.line, f"LangChain refuses it: {cause}") from error
            seconds = time.perf_counter() - started
        yield Decision(number, str(request.tenant), record.prompt, script.text, provenance, seconds)


def _compared(decisions: list[Decision], cache: SemanticCache) -> Iterator[Decision]:
    """Beside a second cache, which serves its nearest question and stores its own misses."""
    import numpy as np

    vectors = np.array(Embedder(cache.options).embed([storable(d.prompt) for d in decisions]))
    writers: dict[str | None, Decision] = {}
    stored: list[int] = []
    for position, decision in enumerate(decisions):
        provenance, similarities = decision.provenance, vectors[stored] @ vectors[position]
        if decision.hit:
            decision = replace(decision, served=writers[provenance.entry_id])
        else:
            writers[provenance.entry_id] = decision
        if stored and similarities.max() >= COSINE_THRESHOLD:
            nearest = decisions[stored[similarities.argmax()]]
            decision = replace(decision, by_cosine=nearest, cosine=float(similarities.max()))
            if provenance.reason == "no_candidate":
                decision = replace(decision, kept_apart=_kept_apart(nearest, decision, cache))
        else:
            stored.append(position)
        yield decision


def _kept_apart(nearest: Decision, decision: Decision, cache: SemanticCache) -> str:
    """Why the search never saw a question that is this similar."""
    if nearest.tenant != decision.tenant:
        return "tenant"
    reason = cache.explain(nearest.prompt, decision.prompt).reason
    return reason if reason == "identifiers" else "partition"
