"""The `partcache` command. Each command's module has a `register(subparsers)`.

A command sets `run` as a default of its parser. `run(args)` returns the exit code, and raises
ValueError for bad input. Modules import nothing heavy until they run.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from pydantic import ValidationError

from partcache._cli.exits import Exit, NotFound
from partcache._errors import StoreError
from partcache._models import ModelError
from partcache._terminal import say

_COMMAND_MODULES = (
    "demo",
    "explain",
    "replay",
    "pairs",
    "calibrate",
    "stored",
    "invalidate",
    "transfer",
)
_EXIT_CODES = (
    "exit codes: 0 done, 1 negative outcome (a miss, nothing found), 2 bad usage or input, "
    "3 store or models unavailable"
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: object) -> None:
        super().__init__(allow_abbrev=False, **settings)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        raise SystemExit(Exit.BAD_INPUT)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _run(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would otherwise complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except NotFound as error:
        return _fail(error, Exit.NEGATIVE)
    except (StoreError, ModelError) as error:
        return _fail(error, Exit.UNAVAILABLE)
    except (ValueError, OSError) as error:
        return _fail(error, Exit.BAD_INPUT)
    return code


def _run(argv: Sequence[str] | None) -> int:
    parser = _Parser(
        prog="partcache",
        description="A partitioned, verified semantic cache for LLM responses.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=version("partcache"))
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMAND_MODULES:
        import_module(f"{__name__}.{name}").register(subparsers)
    try:
        args = parser.parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    except SystemExit as done:
        return int(done.code or 0)
    return int(args.run(args))


def _fail(error: Exception, code: Exit) -> int:
    message = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        message = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    elif isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    say(f"partcache: {' '.join(message.split())}")
    return code
