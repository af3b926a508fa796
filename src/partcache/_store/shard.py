"""The store's operations in Qdrant Edge's terms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from partcache._store.protocol import KEYWORD_FIELDS, TIME_FIELDS, VECTOR, Point, Where

# Building an HNSW graph would hold the GIL for seconds. A scan of one-bit vectors, with the best
# rescored in full, needs no graph and takes under 2 ms for 100,000.
_RESCORE = edge.SearchParams(quantization=edge.QuantizationSearchParams(False, True, 16.0))


class Shard:
    def __init__(self, shard: edge.EdgeShard) -> None:
        self._shard = shard

    @classmethod
    def load(cls, path: Path) -> "Shard":
        return cls(edge.EdgeShard.load(str(path)))

    @classmethod
    def create(cls, path: Path, vector_size: int) -> "Shard":
        path.mkdir(mode=0o700)
        vectors = edge.EdgeVectorParams(
            vector_size,
            edge.Distance.Dot,
            datatype=edge.VectorStorageDatatype.Float16,
            quantization_config=edge.BinaryQuantizationConfig(always_ram=True),
        )
        config = edge.EdgeConfig(vectors={VECTOR: vectors}, max_search_threads=1)
        shard = edge.EdgeShard.create(str(path), config)
        schemas = dict.fromkeys(KEYWORD_FIELDS, edge.PayloadSchemaType.Keyword)
        schemas |= dict.fromkeys(TIME_FIELDS, edge.PayloadSchemaType.Float)
        for name, schema in schemas.items():
            shard.update(edge.UpdateOperation.create_field_index(name, schema))
        shard.flush()
        return cls(shard)

    def __len__(self) -> int:
        return self._shard.info().points_count

    def get(self, ids: Sequence[str]) -> list[Point]:
        records = self._shard.retrieve(list(ids), with_payload=True, with_vector=False)
        return [Point(str(record.id), record.payload or {}) for record in records]

    def search(self, vector: list[float], where: Where, limit: int, floor: float) -> list[Point]:
        query = edge.QueryRequest(
            limit,
            query=edge.Query.Nearest(vector, VECTOR),
            filter=_filter(where),
            with_payload=True,
            score_threshold=floor,
            params=_RESCORE,
        )
        return [Point(str(p.id), p.payload or {}, None, p.score) for p in self._shard.query(query)]

    def put(self, points: Sequence[Point]) -> None:
        native = [
            edge.Point(p.id, {VECTOR: p.vector} if p.vector else {}, p.payload) for p in points
        ]
        self._shard.update(edge.UpdateOperation.upsert_points(native))

    def touch(self, ids: Sequence[str], when: float) -> None:
        existing = _filter(Where(ids=ids))
        self._shard.update(edge.UpdateOperation.set_payload_by_filter(existing, {"used_at": when}))

    def delete(self, ids: Sequence[str]) -> None:
        self._shard.update(edge.UpdateOperation.delete_points(list(ids)))

    def count(self, where: Where, *, exact: bool) -> int:
        return self._shard.count(edge.CountRequest(exact, _filter(where)))

    def page(
        self, where: Where, limit: int, start: Any, *, payloads: bool, vectors: bool = False
    ) -> tuple[list[Point], Any]:
        records, following = self._shard.scroll(
            edge.ScrollRequest(start, limit, _filter(where), payloads, vectors)
        )
        return [Point(str(r.id), r.payload or {}, _vector(r.vector)) for r in records], following

    def least_used(self, where: Where, limit: int) -> list[str]:
        order = edge.OrderBy("used_at", edge.Direction.Asc)
        request = edge.ScrollRequest(None, limit, _filter(where), False, False, order)
        return [str(record.id) for record in self._shard.scroll(request)[0]]

    def flush(self) -> None:
        self._shard.flush()

    def close(self) -> None:
        self._shard.close()


def _vector(named: Any) -> list[float] | None:
    return named.get(VECTOR) if named else None


def _filter(where: Where) -> edge.Filter:
    must: list[Any] = [
        *(edge.FieldCondition(k, match=edge.MatchValue(v)) for k, v in where.equal.items()),
        *(edge.FieldCondition(k, range=edge.RangeFloat(gt=v)) for k, v in where.above.items()),
        *(edge.FieldCondition(k, range=edge.RangeFloat(lte=v)) for k, v in where.at_most.items()),
    ]
    if where.ids is not None:
        must.append(edge.HasIdCondition(set(where.ids)))
    return edge.Filter(must=must)
