"""Chooses the store that the options name. Each is imported only when it is used."""

from partcache._options import Options
from partcache._store.protocol import Store


def open_store(options: Options, vector_size: int | None, *, forked: bool) -> Store:
    if options.url is not None or options.client is not None:
        from partcache._store.server import ServerStore

        return ServerStore(options, vector_size, forked=forked)

    from partcache._store.embedded import open_embedded

    return open_embedded(options.path, vector_size)
