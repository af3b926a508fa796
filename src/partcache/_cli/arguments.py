"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    Subparsers: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Subparsers = object  # argparse's class takes no parameter at run time


def add_command(
    subparsers: Subparsers, name: str, run: Callable[[argparse.Namespace], int], summary: str
) -> argparse.ArgumentParser:
    """Every command takes `--json`."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = subparsers.add_parser(name, help=summary, description=description)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)
    return parser


def add_columns(parser: argparse.ArgumentParser) -> None:
    """`dict(args.column)` is what the file readers take as `named`."""
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_field_and_name,
        metavar="FIELD=NAME",
        help="read a field from this column (prompt=Frage), or ignore it (user=); repeatable",
    )


def _field_and_name(text: str) -> tuple[str, str]:
    field, equals, name = text.partition("=")
    if not field or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=NAME")
    return field.strip().lower().replace("-", "_"), name
