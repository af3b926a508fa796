"""A partitioned, verified semantic cache for LLM responses, stored in Qdrant."""

from partcache._cache import SemanticCache
from partcache._entry import Entry
from partcache._errors import StoreError
from partcache._key import Key, key_for
from partcache._matching import default_verifier
from partcache._models import ModelError
from partcache._request import Reply, Request, Usage
from partcache._result import Provenance, Result
from partcache._scope import Scope, current_scope, scope
from partcache._semantics import Explanation
from partcache._stats import Stats

__all__ = [
    "Entry",
    "Explanation",
    "Key",
    "ModelError",
    "Provenance",
    "Reply",
    "Request",
    "Result",
    "Scope",
    "SemanticCache",
    "Stats",
    "StoreError",
    "Usage",
    "current_scope",
    "default_verifier",
    "key_for",
    "scope",
]
