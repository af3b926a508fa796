"""Turns downloaded weights into fused int8 graphs. Imported only when one must be built."""
