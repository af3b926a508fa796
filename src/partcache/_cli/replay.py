"""`partcache replay`: what the cache would have done with a log."""

import argparse
from pathlib import Path
from typing import Any

from partcache._cli.arguments import Subparsers, add_columns, add_command
from partcache._cli.exits import Exit
from partcache._cli.selection import seconds
from partcache._evaluation.labelling import check_pairs_file
from partcache._files import read_log
from partcache._terminal import checked_rows, counted, print_json, say

_PASSED_ON = ("strictness", "calibration", "max_temperature", "ttl")


def register(subparsers: Subparsers) -> None:
    summary = "show what the cache would have done with a log, with no model call"
    parser = add_command(subparsers, "replay", _replay, summary)
    parser.add_argument("log", metavar="LOG", type=Path, help="JSON Lines, CSV or plain lines")
    add_columns(parser)
    parser.add_argument("--html", metavar="FILE", type=Path, help="write the report as one page")
    parser.add_argument(
        "--pairs", metavar="FILE", type=Path, help="write a sample of pairs to label (.csv, .jsonl)"
    )
    parser.add_argument(
        "--price",
        action="append",
        default=[],
        type=_price,
        metavar="[MODEL=]IN/OUT",
        help="for a million input and output tokens, as in 2.5/10; repeatable",
    )
    parser.add_argument(
        "--compare",
        choices=("meaning", "text"),
        default="meaning",
        help="how logged answers are compared where there are no groups (default: meaning)",
    )
    options = parser.add_argument_group(
        "the cache", "Or set PARTCACHE_* variables. The store is always empty and temporary."
    )
    left_out = argparse.SUPPRESS
    options.add_argument(
        "--strictness", type=float, default=left_out, help="from 0 to 1; higher is safer"
    )
    options.add_argument(
        "--calibration", metavar="FILE", default=left_out, help="from partcache calibrate"
    )
    options.add_argument(
        "--max-temperature", metavar="T", type=float, default=left_out, help="above it, bypass"
    )
    options.add_argument(
        "--ttl", metavar="TIME", type=_ttl, default=left_out, help="as in 15m, 7d or none"
    )


def _replay(args: argparse.Namespace) -> Exit:
    from partcache._evaluation.judge import same_text
    from partcache._evaluation.replaying import replay_records

    _check_outputs(args)
    options: dict[str, Any] = {name: getattr(args, name) for name in _PASSED_ON if name in args}
    if args.price:
        options["prices"] = dict(args.price)
    if args.compare == "text":
        options["comparator"] = same_text
    records = checked_rows(lambda: read_log(args.log, dict(args.column)), args.log, "Replaying")
    replay = replay_records(records, args.log.name, options)
    if args.json:
        print_json(replay.as_dict())
    else:
        replay.show()
    if args.html:
        replay.write_html(args.html)
        say(f"Wrote {args.html}.")
    if args.pairs:
        count = replay.write_pairs(args.pairs)
        say(f"Wrote {counted(count, 'pair')} to {args.pairs}." if count else "No pair to label.")
    return Exit.OK


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the work, which may be long."""
    if args.pairs:
        check_pairs_file(args.pairs)
    for path in filter(None, (args.html, args.pairs)):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"{path} cannot be written: it is a folder, or its folder is missing.")
        if path.exists() and path.samefile(args.log):
            raise ValueError(f"{path} is the log itself. Choose another name.")


def _price(text: str) -> tuple[str, dict[str, float]]:
    model, _, costs = text.rpartition("=")
    try:
        sent, received = map(float, costs.split("/"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2.5/10 or gpt-4o=2.5/10") from None
    return model or "*", {"input": sent, "output": received}


def _ttl(text: str) -> float | None:
    return None if text.lower() == "none" else seconds(text)
