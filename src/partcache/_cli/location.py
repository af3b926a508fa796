"""Which cache a command works on, and opening it without disturbing it."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from partcache import Entry, SemanticCache
from partcache._cli.exits import NotFound
from partcache._errors import StoreError
from partcache._options import Options

_WITHOUT_MODELS_OR_LIMITS = {"exact_only": True, "max_entries": None}


def add_location(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the cache", "Or set PARTCACHE_PATH or PARTCACHE_URL. A key comes from PARTCACHE_API_KEY."
    )
    place = group.add_mutually_exclusive_group()
    place.add_argument("--path", type=_folder, help="the folder of a cache that no program holds")
    place.add_argument("--url", help="a Qdrant server")
    group.add_argument("--collection", metavar="NAME", help="on a server (default: partcache)")


def open_cache(args: argparse.Namespace, *, to_fill: bool = False) -> SemanticCache:
    """Only a cache that is to be filled loads the models, may be new, and may get a larger cap."""
    given = {name: getattr(args, name) for name in ("path", "url", "collection")}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    # Each command chooses its tenants itself.
    settings |= {"tenant": None, "token_encoding": None}
    if not to_fill:
        settings |= _WITHOUT_MODELS_OR_LIMITS
    options = Options.of(**settings)
    if options.path is None and not options.url:
        raise ValueError("Name the cache with --path or --url, or PARTCACHE_PATH or PARTCACHE_URL.")
    if options.path is not None and args.collection is not None:
        raise ValueError("--collection is for a server. A folder holds one cache.")
    _require(options, may_be_new=to_fill)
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
        from partcache._store.folder import holds_cache

        if not may_be_new and not holds_cache(options.path.expanduser()):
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
