"""Replay of a log, and calibration from labelled pairs. `partcache.evaluation` is their face."""
