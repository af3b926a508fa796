"""What framework adapters share."""

from partcache.adapters._exchange import Bypass, Exchange, Unstorable, warn_once
from partcache.adapters._identity import class_path, instance_mark, is_inert, is_setting
from partcache.adapters._replies import (
    fits_schema,
    is_complete,
    new_call_id,
    requested_schema,
    swap_ids,
    tool_schemas,
)
from partcache.adapters._streams import apaced, ascoped, paced, scoped, split_for_replay

__all__ = [
    "Bypass",
    "Exchange",
    "Unstorable",
    "apaced",
    "ascoped",
    "class_path",
    "fits_schema",
    "instance_mark",
    "is_complete",
    "is_inert",
    "is_setting",
    "new_call_id",
    "paced",
    "requested_schema",
    "scoped",
    "split_for_replay",
    "swap_ids",
    "tool_schemas",
    "warn_once",
]
