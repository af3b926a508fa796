import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

FORKING = """
import os, signal, sys, threading
from partcache._models import load_cross_encoder, load_embedder

threads, busy = map(int, sys.argv[1:])
embedder, cross_encoder = load_embedder(threads=threads), load_cross_encoder(threads=threads)

def answer():
    text = "How do I reset the password of my account?"
    return embedder.embed([text]).tolist(), cross_encoder.logits([(text, text)]).tolist()

def keep_busy():
    while busy:
        answer()

expected = answer()
worker = threading.Thread(target=keep_busy)
worker.start()
statuses = []
for _ in range(5):
    if not (child := os.fork()):
        signal.alarm(60)
        sys.exit(answer() != expected)  # a full shutdown, with every destructor
    statuses.append(os.waitpid(child, 0)[1])
busy = False
worker.join()
assert statuses == [0] * 5, statuses
assert answer() == expected
"""


def test_threads_get_their_own_results(embedder, cross_encoder):
    def answer(length):
        text = "Where is my " + "very " * length + "late order?"
        return np.hstack([embedder.embed([text]), cross_encoder.logits([(text, "Where is it?")])])

    with ThreadPoolExecutor(8) as pool:
        assert np.array_equal(list(pool.map(answer, range(40))), list(map(answer, range(40))))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("busy", ["0", "1"])
def test_a_forked_child_answers_and_exits(threads, busy):
    result = subprocess.run(
        [sys.executable, "-c", FORKING, threads, busy], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
