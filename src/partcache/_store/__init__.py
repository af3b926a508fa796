"""Qdrant, embedded or on a server, behind one protocol."""

from partcache._store.protocol import FORMAT, Payload, Point, Store, Where, scan

__all__ = ["FORMAT", "Payload", "Point", "Store", "Where", "scan"]
