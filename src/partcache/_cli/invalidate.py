"""`partcache invalidate`: remove entries."""

import argparse

from partcache._cli.arguments import Subparsers, add_command
from partcache._cli.exits import Exit
from partcache._cli.location import add_location, open_cache
from partcache._cli.selection import add_selector, conditions_of, selector_of
from partcache._terminal import counted, print_json


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "invalidate", _invalidate, "remove entries")
    parser.add_argument("--dry-run", action="store_true", help="count them, and remove nothing")
    parser.add_argument(
        "--everything", action="store_true", help="with --all-tenants: empty the whole cache"
    )
    add_location(parser)
    add_selector(parser)


def _invalidate(args: argparse.Namespace) -> Exit:
    conditions, selector = conditions_of(args), selector_of(args)
    if args.everything and (conditions or not args.all_tenants):
        raise ValueError("--everything goes with --all-tenants and no other condition.")
    if not conditions and not args.everything:
        raise ValueError(
            "Nothing is selected. Name a condition, or give --all-tenants --everything."
        )
    if "tenant" not in selector and not args.all_tenants:
        raise ValueError("Give --tenant, or --all-tenants to act on all of them.")
    with open_cache(args) as cache:
        if args.everything:
            count = cache.clear(dry_run=args.dry_run, all_tenants=True)
        else:
            count = cache.invalidate(dry_run=args.dry_run, **selector)
    if args.json:
        print_json({"matched": count, "removed": 0 if args.dry_run else count})
    else:
        verb = "Would remove" if args.dry_run else "Removed"
        print(f"{verb} {counted(count, 'entry', 'entries')}.")
    return Exit.OK if count else Exit.NEGATIVE
