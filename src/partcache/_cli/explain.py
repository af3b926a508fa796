"""`partcache explain`: why one question's answer would or would not be served for another."""

import argparse
from dataclasses import asdict

from partcache import scope
from partcache._cli.arguments import Subparsers, add_command
from partcache._cli.exits import Exit
from partcache._evaluation.sandbox import sandbox
from partcache._terminal import print_json, safe


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "explain", _explain, "show why two questions match or not")
    parser.add_argument("stored", metavar="A", help="the question whose answer is stored")
    parser.add_argument("asked", metavar="B", help="the question that is asked")
    parser.add_argument("--strictness", type=float, help="from 0 to 1; higher is safer")
    parser.add_argument("--route", help="use this route's strictness from PARTCACHE_CALIBRATION")


def _explain(args: argparse.Namespace) -> Exit:
    if not (args.stored.strip() and args.asked.strip()):
        raise ValueError("A question is empty.")
    with sandbox({}) as cache, scope(strictness=args.strictness, route=args.route):
        explanation = cache.explain(args.stored, args.asked)
    if args.json:
        print_json(asdict(explanation))
    else:
        print(*map(safe, str(explanation).split("\n")), sep="\n")
    return Exit.OK if explanation.hit else Exit.NEGATIVE
