"""Right and wrong hits of partcache, cosine thresholds and other caches on the same data."""
