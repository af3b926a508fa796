"""`partcache export`, `import` and `warm`: emptying and filling a cache in bulk."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from partcache import Entry, Reply, Request, SemanticCache
from partcache._cli.arguments import Subparsers, add_columns, add_command
from partcache._cli.exits import Exit, NotFound
from partcache._cli.location import add_location, find_entry, open_cache
from partcache._cli.selection import add_selector, duration, seconds, selector_of, tenant_of
from partcache._entry import label
from partcache._files import FileError, LogRecord, private_file, read_lines, read_log
from partcache._terminal import checked_rows, counted, print_json, progress, say
from partcache._transfer import Lifetime, parse_export


def register(subparsers: Subparsers) -> None:
    export = add_command(subparsers, "export", _export, "write entries to a JSON Lines file")
    export.add_argument("file", metavar="FILE", help="- for standard output")
    load = add_command(subparsers, "import", _import, "store the entries of an export")
    load.add_argument("file", metavar="FILE", type=Path)
    _add_ttl(load, "each entry keeps its expiry")
    warm = add_command(subparsers, "warm", _warm, "store known answers from a file")
    warm.add_argument("file", metavar="FILE", type=Path, help="prompts and answers")
    partition = warm.add_mutually_exclusive_group()
    partition.add_argument(
        "--like", metavar="ENTRY_ID", help="use the partition of this entry of your application"
    )
    partition.add_argument("--model", help="or, for SemanticCache's own users: Request.model")
    warm.add_argument("--tenant", help="for rows that name none (default: PARTCACHE_TENANT)")
    _add_ttl(warm, "PARTCACHE_TTL, or 3600")
    add_columns(warm)
    for parser in (export, load, warm):
        add_location(parser)
    add_selector(export)


def _add_ttl(parser: argparse.ArgumentParser, default: str) -> None:
    def lifetime(text: str) -> float | None:
        if text.lower() == "none":
            return None
        if (value := seconds(text)) == 0:
            raise argparse.ArgumentTypeError("it must be above 0, or none for no expiry")
        return value

    parser.add_argument(
        "--ttl", type=lifetime, default=..., metavar="SECONDS|none", help=f"default: {default}"
    )


def _export(args: argparse.Namespace) -> Exit:
    to_stdout, count = args.file == "-", 0
    with open_cache(args) as cache:
        lines = cache.export_entries(**selector_of(args))
        header, first = next(lines), next(lines, None)
        if first is None:  # a mistyped selector must not replace a backup with nothing
            raise NotFound("No entry matches, so nothing was written.")
        with nullcontext(sys.stdout) if to_stdout else private_file(args.file) as file:
            file.write(header)
            for line in progress(chain([first], lines), "Exporting"):
                file.write(line)
                count += 1
    summary = f"Exported {counted(count, 'entry', 'entries')}."
    if to_stdout:
        say(summary)
    elif args.json:
        print_json({"exported": count})
    else:
        print(summary)
    return Exit.OK


def _import(args: argparse.Namespace) -> Exit:
    if args.file.exists() and not args.file.is_file():
        raise FileError(args.file, None, "it is not a regular file")
    total = sum(1 for _ in progress(parse_export(read_lines(args.file)), "Checking"))
    if total == 0:
        raise FileError(args.file, None, "it has no entries")
    with open_cache(args, to_fill=True) as cache:
        lines = progress(read_lines(args.file), "Importing", total + 1)
        stored = cache.import_entries(lines, ttl=args.ttl)
        advice = "--ttl gives expired entries a new lifetime." if stored < total else ""
        return _report(args, cache, stored, Counter(expired=total - stored), advice)


def _warm(args: argparse.Namespace) -> Exit:
    tenant, like = tenant_of(args), None
    if args.like is not None:
        with open_cache(args) as cache:
            like = find_entry(cache, args.like)
        if tenant is not None and label(tenant) != like.tenant:
            raise ValueError(f"That entry belongs to {like.tenant!r}, not to {tenant!r}.")

    def answers() -> Iterator[tuple[Request | str, Reply]]:
        answered = False
        for record in read_log(args.file, {"time": ""} | dict(args.column)):
            answered |= bool(record.answers)
            try:
                asked = _question(record, like) if like else _request(record, tenant, args.model)
            except ValueError as error:
                raise FileError(args.file, record.line, str(error)) from None
            yield asked, record.reply()
        if not answered:
            raise FileError(args.file, None, "no row has an answer. Give --column answer=NAME")

    rows = checked_rows(answers, args.file, "Warming")
    with open_cache(args, to_fill=True) as cache:
        stored = cache.warm(rows, ttl=args.ttl, like=args.like)
        advice = _expiry_advice(cache, args.ttl) if stored else ""
        return _report(args, cache, stored, Counter(cache.stats().not_stored), advice)


def _request(record: LogRecord, tenant: str | None, model: str | None) -> Request:
    request = record.request_for(tenant, model)
    if not request.model:
        raise ValueError("it names no model. Give --like ENTRY_ID, or --model")
    if not request.tenant:
        raise ValueError("it names no tenant. Give --tenant")
    return request


def _question(record: LogRecord, like: Entry) -> str:
    """An answer that was made for anyone or anything else must not enter the entry's partition."""
    request = record.request
    for field in ("tenant", "user", "model", "prompt_version"):
        name, wanted = getattr(request, field), getattr(like, field)
        if name is not None and label(name) != wanted:
            raise ValueError(f"its {field} is {name!r}, and that of the --like entry is {wanted!r}")
    if request.messages != [{"role": "user", "content": record.prompt}]:
        raise ValueError("--like takes plain questions, with no other messages or attachments")
    for field in ("locale", "context"):
        if getattr(request, field) is not None:
            raise ValueError(f"--like cannot check its {field}. Ignore it with --column {field}=")
    return record.prompt


def _expiry_advice(cache: SemanticCache, ttl: Lifetime) -> str:
    if ttl is not ... or cache.options.ttl is None:
        return ""
    return f"They expire in {duration(cache.options.ttl)}; --ttl sets another lifetime."


def _report(
    args: argparse.Namespace, cache: SemanticCache, stored: int, skipped: Counter[str], advice: str
) -> Exit:
    if stored > (cap := cache.max_entries):
        say(f"The cache keeps only {cap:,} entries. To keep more, set PARTCACHE_MAX_ENTRIES.")
    skipped = +skipped
    if args.json:
        print_json({"stored": stored, "skipped": skipped})
    else:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.most_common())
        sentences = [f"Stored {counted(stored, 'entry', 'entries')}.", advice]
        sentences.insert(1, reasons and f"Skipped: {reasons}.")
        print(*filter(None, sentences), sep="\n")
    return Exit.OK if stored else Exit.NEGATIVE
