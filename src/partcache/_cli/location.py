"""Which cache a command works on, and opening it without disturbing it."""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from partcache import Entry, SemanticCache
from partcache._cli.output import NotFound
from partcache._errors import StoreError
from partcache._options import Options

# The limits are the application's business, and the tenant is the command's.
_VISITOR: dict[str, Any] = {
    "tenant": None,
    "max_entries": None,
    "max_entries_per_tenant": None,
    "max_recorded": sys.maxsize,
    "token_encoding": None,
}
SCRATCH: dict[str, Any] = {
    **dict.fromkeys(("path", "url", "tenant", "max_entries", "max_entries_per_tenant")),
    "exact_only": False,
    "shadow": False,
    "audit_rate": 0,
    "record_margin": 0,
    "timeout": 60,
}
"""Options for a temporary cache to experiment on, whatever store the environment names."""


def add_location(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the cache", "Or set PARTCACHE_PATH or PARTCACHE_URL. A key comes from PARTCACHE_API_KEY."
    )
    place = group.add_mutually_exclusive_group()
    place.add_argument("--path", type=_folder, help="the folder of a cache that no program holds")
    place.add_argument("--url", help="a Qdrant server")
    group.add_argument("--collection", metavar="NAME", help="on a server (default: partcache)")


def open_cache(
    args: argparse.Namespace, *, embeds: bool = False, create: bool = False
) -> SemanticCache:
    """Without `embeds`, no model is loaded, and a collection of any vector size fits."""
    given = {name: getattr(args, name) for name in ("path", "url", "collection")}
    settings = {name: value for name, value in given.items() if value is not None} | _VISITOR
    if not embeds:
        settings |= {"exact_only": True, "embedder": None}
    options = Options.of(**settings)
    if options.path is None and not options.url:
        raise ValueError("Name the cache with --path or --url, or PARTCACHE_PATH or PARTCACHE_URL.")
    _require(options, may_be_new=create)
    try:
        return SemanticCache(**settings)
    except OSError as error:
        raise StoreError(f"The cache could not be opened: {error}") from error


def find_entry(cache: SemanticCache, entry_id: str) -> Entry:
    entry = next(cache.entries(entry_id=entry_id, all_tenants=True), None)
    if entry is None:
        raise NotFound(f"There is no entry {entry_id}. It may have expired.")
    return entry


def _require(options: Options, *, may_be_new: bool) -> None:
    """The core would create what is missing, and would wait for a server that is down."""
    if options.path is not None:
        from partcache._store.folder import _SETTINGS

        if not may_be_new and not (options.path.expanduser() / _SETTINGS).exists():
            raise StoreError(f"There is no cache at {options.path}.")
        return

    from partcache._store.connection import Connection

    with closing(Connection(options, forked=False)) as server:
        if not server.call("collection_exists", options.collection) and not may_be_new:
            raise StoreError(f"The server has no collection {options.collection!r}.")


def _folder(text: str) -> Path:
    if not text.strip():  # an unset shell variable, which Path would read as this folder
        raise argparse.ArgumentTypeError("it is empty")
    return Path(text)
