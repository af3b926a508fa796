import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def _patient_and_offline():
    """A busy machine must not turn a hit into a timeout, and tiktoken must download nothing."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - {"PARTCACHE_HOME"}:
            if name.startswith("PARTCACHE_") and not name.endswith(
                ("EMBEDDER_PATH", "VERIFIER_PATH")
            ):
                patch.delenv(name)
        patch.setenv("PARTCACHE_TIMEOUT", "30")
        patch.setenv("PARTCACHE_TOKEN_ENCODING", "none")
        yield
