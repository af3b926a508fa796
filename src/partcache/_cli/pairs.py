"""`partcache pairs`: the pairs that a cache has recorded, as a file to label."""

import argparse
from pathlib import Path

from partcache._cli.arguments import Subparsers, add_command
from partcache._cli.exits import Exit, NotFound
from partcache._cli.location import add_location, open_cache
from partcache._cli.selection import add_selector, selector_of
from partcache._evaluation.labelling import export_pairs
from partcache._terminal import counted, print_json


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "pairs", _pairs, "write the recorded pairs to a file to label")
    parser.add_argument("file", metavar="FILE", type=Path, help="a new .csv or .jsonl file")
    add_location(parser)
    add_selector(parser)


def _pairs(args: argparse.Namespace) -> Exit:
    with open_cache(args) as cache:
        count = export_pairs(cache, args.file, **selector_of(args))
    if not count:
        raise NotFound(
            "No recorded pair matches, so nothing was written. A cache records pairs when it has "
            "record_margin, shadow or audit_rate."
        )
    if args.json:
        print_json({"exported": count})
    else:
        print(
            f"Exported {counted(count, 'pair')}. Under `same`, write yes where one answer serves "
            "both prompts and no elsewhere, then run partcache calibrate."
        )
    return Exit.OK
