"""A Qdrant server or cluster: one collection for all tenants."""

import logging
from collections.abc import Sequence
from typing import Any

from qdrant_client import models

from partcache._errors import StoreError, StoreRefused
from partcache._options import Options
from partcache._store.connection import Connection, NotFound
from partcache._store.protocol import (
    KEYWORD_FIELDS,
    TIME_FIELDS,
    VECTOR,
    Payload,
    Point,
    Where,
    check_settings,
    initial_settings,
)

logger = logging.getLogger("partcache")

_SETTING_PREFIX = "partcache_"
_MAX_BATCH_CHARS = 8_000_000  # the server takes bodies of up to 32 MB


class ServerStore:
    embedded = False

    def __init__(self, options: Options, vector_size: int | None, *, forked: bool = False) -> None:
        self._options = options
        self._vector_size = vector_size
        self._name = options.collection
        self._connection = Connection(options, forked=forked)
        self._prepared = False
        if forked:
            return
        try:
            self._prepare()
        except StoreRefused:
            self.close()
            raise
        except StoreError as error:
            logger.warning("Calls go to the model until Qdrant answers. %s", error)

    def get(self, ids: Sequence[str]) -> list[Point]:
        return [_point(record) for record in self._call("retrieve", ids=list(ids))]

    def search(self, vector: list[float], where: Where, limit: int, floor: float) -> list[Point]:
        found = self._call(
            "query_points",
            query=vector,
            using=VECTOR,
            query_filter=_filter(where),
            limit=limit,
            score_threshold=floor,
        )
        return [Point(str(p.id), p.payload or {}, None, p.score) for p in found.points]

    def put(self, points: Sequence[Point]) -> None:
        if len(points) > 1 and sum(point.chars() for point in points) > _MAX_BATCH_CHARS:
            self.put(points[: len(points) // 2])
            self.put(points[len(points) // 2 :])
            return
        native = [
            models.PointStruct(
                id=p.id, vector={VECTOR: p.vector} if p.vector else {}, payload=p.payload
            )
            for p in points
        ]
        self._write("upsert", points=native)

    def touch(self, ids: Sequence[str], when: float) -> None:
        self._write("set_payload", payload={"used_at": when}, points=_filter(Where(ids=ids)))

    def delete(self, where: Where) -> None:
        self._write("delete", points_selector=_filter(where))

    def count(self, where: Where, *, exact: bool = True) -> int:
        # A server's estimate can be far off, and evictions are based on this.
        return int(self._call("count", count_filter=_filter(where), exact=True).count)

    def page(self, where: Where, limit: int, start: Any = None) -> tuple[list[Point], Any]:
        records, following = self._call(
            "scroll", scroll_filter=_filter(where), limit=limit, offset=start
        )
        return [_point(record) for record in records], following

    def least_used(self, where: Where, limit: int) -> list[str]:
        records, _ = self._call(
            "scroll",
            scroll_filter=_filter(where),
            limit=limit,
            order_by=models.OrderBy(key="used_at", direction=models.Direction.ASC),
            with_payload=False,
        )
        return [str(record.id) for record in records]

    def settings(self) -> Payload:
        return _settings_in(self._call("get_collection"))

    def update_settings(self, changes: Payload) -> None:
        self._call("update_collection", metadata=_metadata(changes))

    def maintain(self, *, scrub: bool = False) -> None:
        """The server looks after its own files."""

    def close(self) -> None:
        self._connection.close()

    def _write(self, method: str, **arguments: Any) -> None:
        status = self._call(method, wait=True, **arguments).status
        if status != models.UpdateStatus.COMPLETED:
            raise StoreError(f"Qdrant did not confirm the change: {status}.")

    def _call(self, method: str, **arguments: Any) -> Any:
        if self._prepared:
            try:
                return self._connection.call(method, self._name, **arguments)
            except NotFound:
                self._prepared = False
                raise
        self._prepare()
        return self._connection.call(method, self._name, **arguments)

    def _prepare(self) -> None:
        """Safe when many workers start at once: each ensures whatever is still missing."""
        call = self._connection.call
        try:
            collection = call("get_collection", self._name)
        except NotFound:
            try:
                self._create()
            except StoreError:
                if not call("collection_exists", self._name):
                    raise
            collection = call("get_collection", self._name)
        check_settings(_settings_in(collection), self._vector_size, f"Collection {self._name!r}")
        if not self._connection.local:  # which has no indexes, and warns about them
            for name, schema in _indexes().items():
                if name not in collection.payload_schema:
                    call("create_payload_index", self._name, name, field_schema=schema)
        self._prepared = True

    def _create(self) -> None:
        settings = initial_settings(self._vector_size)
        vectors = models.VectorParams(size=settings["vector_size"], distance=models.Distance.DOT)
        self._connection.call(
            "create_collection",
            self._name,
            vectors_config={VECTOR: vectors},
            # No search crosses tenants, so there is a graph for each and no global one.
            hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
            shard_number=self._options.shard_number,
            replication_factor=self._options.replication_factor,
            metadata=_metadata(settings),
        )


def _indexes() -> dict[str, Any]:
    keywords = {
        name: models.KeywordIndexParams(
            type=models.KeywordIndexType.KEYWORD,
            is_tenant=name == "tenant",
            enable_hnsw=name in ("tenant", "bucket"),
        )
        for name in KEYWORD_FIELDS
    }
    time = models.FloatIndexParams(type=models.FloatIndexType.FLOAT, enable_hnsw=False)
    return keywords | dict.fromkeys(TIME_FIELDS, time)


def _metadata(settings: Payload) -> Payload:
    return {_SETTING_PREFIX + name: value for name, value in settings.items()}


def _settings_in(collection: models.CollectionInfo) -> Payload:
    return {
        name.removeprefix(_SETTING_PREFIX): value
        for name, value in (collection.config.metadata or {}).items()
        if name.startswith(_SETTING_PREFIX)
    }


def _point(record: models.Record) -> Point:
    return Point(str(record.id), record.payload or {})


def _filter(where: Where) -> models.Filter:
    condition = models.FieldCondition
    must: list[Any] = [
        *(condition(key=k, match=models.MatchValue(value=v)) for k, v in where.equal.items()),
        *(condition(key=k, range=models.Range(gt=v)) for k, v in where.above.items()),
        *(condition(key=k, range=models.Range(lte=v)) for k, v in where.at_most.items()),
    ]
    if where.ids is not None:
        must.append(models.HasIdCondition(has_id=list(where.ids)))
    return models.Filter(must=must)
