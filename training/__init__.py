"""Trains the adapter that turns the NLI cross-encoder into partcache's verifier."""
