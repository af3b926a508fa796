"""Short ways to put questions to a cache."""

import time

from partcache import Request

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"


def request(messages=QUESTION, **fields):
    return Request(messages, **{"model": "gpt-4o"} | fields)


def status(cache, messages=QUESTION, **fields):
    return cache.lookup(request(messages, **fields)).status


def reason(cache, messages=QUESTION, **fields):
    return cache.lookup(request(messages, **fields)).provenance.reason


def put(cache, messages=QUESTION, answer="Use the link.", **fields):
    assert cache.store(request(messages, **fields), answer)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
