"""`partcache calibrate`: a strictness for each route, from labelled pairs."""

import argparse
from pathlib import Path

from partcache._cli.arguments import Subparsers, add_columns, add_command
from partcache._cli.exits import Exit
from partcache._evaluation.calibrating import calibrate_pairs
from partcache._files import read_pairs
from partcache._terminal import checked_rows, print_json, say


def register(subparsers: Subparsers) -> None:
    summary = "choose each route's strictness from labelled pairs"
    parser = add_command(subparsers, "calibrate", _calibrate, summary)
    parser.epilog = "It exits with 1 if a route could not be calibrated, and still writes the file."
    parser.add_argument("pairs", metavar="PAIRS", type=Path, help="columns a, b, same and route")
    add_columns(parser)
    parser.add_argument(
        "--max-wrong",
        metavar="RATE",
        type=_rate,
        default=0.01,
        help="the share of semantic hits that may be wrong, as 1%% or 0.01 (default: 1%%)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        default=Path("calibration.json"),
        help="for SemanticCache(calibration=FILE) (default: calibration.json)",
    )


def _calibrate(args: argparse.Namespace) -> Exit:
    if args.output.exists() and args.output.samefile(args.pairs):
        raise ValueError(f"{args.output} holds the pairs. Choose another --output.")
    pairs = checked_rows(lambda: read_pairs(args.pairs, dict(args.column)), args.pairs, "Scoring")
    result = calibrate_pairs(pairs, args.max_wrong, {})
    if args.json:
        print_json(result.as_dict())
    else:
        result.show()
    result.save(args.output)
    say(f"Wrote {args.output}. Load it with calibration= or PARTCACHE_CALIBRATION.")
    return Exit.OK if all(route.calibrated for route in result.routes.values()) else Exit.NEGATIVE


def _rate(text: str) -> float:
    number = text.strip()
    try:
        rate = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        rate = 0
    # A bare 0.5 more likely means half a percent than every other answer.
    if not 0 < rate < (1 if number.endswith("%") else 0.25):
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate such as 1% or 0.01")
    return rate
