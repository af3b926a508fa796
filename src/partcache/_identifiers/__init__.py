"""Find what two questions must agree on exactly: numbers, dates, ids, names and quoted text."""

from partcache._identifiers.periods import period_end
from partcache._identifiers.scan import extract_identifiers, find_spans
from partcache._identifiers.span import Span

__all__ = ["Span", "extract_identifiers", "find_spans", "period_end"]
