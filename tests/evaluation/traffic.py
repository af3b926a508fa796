"""Questions whose scores the tests choose, so that no test depends on the default matcher."""

import json
import re
from itertools import islice, product
from zlib import crc32

import numpy as np

RESET = "how do I reset my password"
SURE = "how can I reset my password"
UNSURE = "how should I reset my password"
OTHER = "where are invoices kept"
CONFIDENCE = {"can": 0.97, "could": 0.92, "should": 0.82, "would": 0.6}


def embed(texts):
    vectors = np.zeros((len(texts), 256))
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[crc32(word.encode()) % 256] += 1
    return vectors


def verify(asked, stored):
    differing = set(asked.split()) ^ set(stored.split())
    if differing - {"do", *CONFIDENCE}:
        return 0.01
    return min(CONFIDENCE[word] for word in differing - {"do"}) if differing else 1


MODELS = {"embedder": embed, "verifier": verify, "strictness": 0.9}


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def labelled(count, verb, same, route=None):
    """Distinct pairs, each with the confidence of `verb`."""
    things = ("".join(letters) for letters in product("bcdfg", "aeiou", "klmnp", "aeiou"))
    ending = "" if same else " there"
    return [
        {"a": f"how do I use {x}{ending}", "b": f"how {verb} I use {x}{ending}", "same": same}
        | {"route": route}
        for x in islice(things, count)
    ]
