"""Arguments that select entries."""

import argparse
import math
from typing import Any, cast

from partcache._options import Options
from partcache._removal import Selector

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def add_selector(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which entries", "An entry must meet every condition.")
    tenants = group.add_mutually_exclusive_group()
    tenants.add_argument("--tenant", action=_Once, help="default: PARTCACHE_TENANT, if it is set")
    tenants.add_argument("--all-tenants", action="store_true")
    group.add_argument("--id", action=_Once, dest="entry_id", metavar="ENTRY_ID")
    for name in ("--user", "--model", "--prompt-version", "--tag"):
        group.add_argument(name, action=_Once)
    group.add_argument(
        "--older-than", action=_Once, type=seconds, metavar="AGE", help="as in 90, 15m, 12h or 7d"
    )


def conditions_of(args: argparse.Namespace) -> dict[str, Any]:
    given = {
        name: getattr(args, name) for name in Selector.__annotations__.keys() - {"all_tenants"}
    }
    return {name: value for name, value in given.items() if value is not None}


def tenant_of(args: argparse.Namespace) -> str | None:
    """The tenant named on the command line, or else in the environment."""
    return Options.of(path=None, url=None).tenant if args.tenant is None else str(args.tenant)


def selector_of(args: argparse.Namespace) -> Selector:
    """Every tenant, unless one is named."""
    tenant = None if args.all_tenants else tenant_of(args)
    owner = {"all_tenants": True} if tenant is None else {"tenant": tenant}
    return cast(Selector, conditions_of(args) | owner)


def seconds(text: str) -> float:
    number, unit = (text[:-1], text[-1]) if text[-1:] in _UNITS else (text, "s")
    try:
        value = float(number) * _UNITS[unit]
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 15m, 12h or 7d")
    return value


def duration(span: float) -> str:
    unit = next((unit for unit, size in _UNITS.items() if span >= 2 * size), "s")
    return f"{max(0, span) / _UNITS[unit]:.0f}{unit}"


class _Once(argparse.Action):
    """argparse keeps only the last value, so `--user a --user b` would silently spare a."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            raise argparse.ArgumentError(self, "give it once, and run the command for each value")
        setattr(namespace, self.dest, value)
