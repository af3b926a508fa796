"""`partcache stats`, `list` and `show`: what a cache holds."""

import argparse
import heapq
import math
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from partcache import Entry
from partcache._cli.arguments import Subparsers, add_command
from partcache._cli.exits import Exit
from partcache._cli.location import add_location, find_entry, open_cache
from partcache._cli.selection import add_selector, duration, selector_of
from partcache._entry import NEVER
from partcache._terminal import (
    clipped,
    counted,
    print_json,
    print_table,
    progress,
    safe,
    say,
    width_of,
)

_GROUPINGS = ("tenant", "model", "prompt_version", "route")
_LARGEST_GROUPS = 10
_NARROWEST_QUESTION = 30


def register(subparsers: Subparsers) -> None:
    stats = add_command(subparsers, "stats", _stats, "count what a cache holds")
    listing = add_command(subparsers, "list", _list, "list entries, newest first")
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    show = add_command(subparsers, "show", _show, "show one entry with its answer")
    show.add_argument("entry_id", metavar="ENTRY_ID")
    for parser in (stats, listing, show):
        add_location(parser)
    for parser in (stats, listing):
        add_selector(parser)


def _stats(args: argparse.Namespace) -> Exit:
    with open_cache(args) as cache:
        stats = _summary(progress(cache.entries(**selector_of(args)), "Reading"))
        stats["max_entries"] = cache.max_entries
    if args.json:
        print_json(stats)
        return Exit.OK
    totals = {name: value for name, value in stats.items() if isinstance(value, int | str)}
    print_table(
        [(_title(name), f"{v:,}" if isinstance(v, int) else v) for name, v in totals.items()], "<<"
    )
    for name in _GROUPINGS:
        if groups := stats[f"by_{name}"]:
            rows = [(clipped(group, 60), f"{count:,}") for group, count in groups.items()]
            print()
            print_table([(_title(name).upper(), "ENTRIES"), *rows[:_LARGEST_GROUPS]], "<>")
            if len(rows) > _LARGEST_GROUPS:
                print(f"and {len(rows) - _LARGEST_GROUPS:,} more, which --json lists")
    return Exit.OK


def _summary(entries: Iterable[Entry]) -> dict[str, Any]:
    totals = dict.fromkeys(("entries", "exact_only", "without_expiry", "text_bytes"), 0)
    groups: dict[str, Counter[str]] = {name: Counter() for name in _GROUPINGS}
    oldest, newest = math.inf, -math.inf
    for entry in entries:
        totals["entries"] += 1
        totals["exact_only"] += entry.bucket is None
        totals["without_expiry"] += entry.expires_at >= NEVER
        totals["text_bytes"] += len(entry.question.encode()) + len(entry.reply_json)
        oldest, newest = min(oldest, entry.created_at), max(newest, entry.created_at)
        for name, counts in groups.items():
            if (group := getattr(entry, name)) is not None:
                counts[group] += 1
    by_group = {f"by_{name}": dict(counts.most_common()) for name, counts in groups.items()}
    return {**totals, "oldest": _moment(oldest), "newest": _moment(newest), **by_group}


def _list(args: argparse.Namespace) -> Exit:
    if args.limit < 1:
        raise ValueError("--limit must be at least 1.")
    with open_cache(args) as cache:
        entries = progress(cache.entries(**selector_of(args)), "Reading")
        listed = ((entry.created_at, entry.id, _fields(entry)) for entry in entries)
        newest = heapq.nlargest(args.limit + 1, listed, key=lambda item: item[:2])
    shown = newest[: args.limit]
    if args.json:
        print_json([fields for *_, fields in shown])
    elif shown:
        _print_list([(time.time() - created, fields) for created, _, fields in shown])
    if len(newest) > args.limit:
        say(f"These are the newest {counted(args.limit, 'entry', 'entries')}. --limit shows more.")
    if not shown:
        say("No entry matches.")
    return Exit.OK if shown else Exit.NEGATIVE


def _print_list(entries: list[tuple[float, dict[str, Any]]]) -> None:
    rows = [("ID", "TENANT", "AGE")]
    rows += [(entry["id"], clipped(entry["tenant"], 20), duration(age)) for age, entry in entries]
    used = sum(max(map(width_of, column)) + 2 for column in zip(*rows, strict=True))
    room = max(_NARROWEST_QUESTION, shutil.get_terminal_size((120, 0)).columns - used)
    questions = ["QUESTION", *(clipped(entry["question"], room) for _, entry in entries)]
    print_table([(*row, question) for row, question in zip(rows, questions, strict=True)], "<<><")


def _show(args: argparse.Namespace) -> Exit:
    with open_cache(args) as cache:
        entry = find_entry(cache, args.entry_id)
    fields, reply = _fields(entry), entry.reply
    if args.json:
        print_json(fields | {"reply": asdict(reply)})
        return Exit.OK
    texts = {"Question": fields.pop("question"), "Answer": reply.text}
    fields |= {
        "tags": ", ".join(entry.tags),
        "identifiers": ", ".join(entry.identifiers),
        "expires": fields["expires"] or "never",
        "exact_only": "yes" if fields["exact_only"] else "no",
        "model_version": reply.model_version,
    }
    print_table([(_title(name), value) for name, value in fields.items() if value], "<<")
    for title, text in texts.items():
        # Indented, so that no line of a prompt can pass for one of ours.
        print(f"\n{title}", *(f"  {safe(line)}" for line in text.split("\n")), sep="\n")
    if reply.structured:
        print("\nThe answer has structured data, which --json shows.")
    return Exit.OK


def _fields(entry: Entry) -> dict[str, Any]:
    names = ("id", "tenant", "user", "model", "prompt_version", "route", "tags", "identifiers")
    return {name: getattr(entry, name) for name in names} | {
        "partition": entry.partition,
        "exact_only": entry.bucket is None,
        "created": _moment(entry.created_at),
        "last_used": _moment(entry.used_at),
        "expires": _moment(entry.expires_at),
        "question": entry.question,
    }


def _moment(when: float) -> str | None:
    if not 0 <= when < NEVER:
        return None
    return datetime.fromtimestamp(when, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
