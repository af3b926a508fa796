import pytest

from partcache._models import load_cross_encoder, load_embedder


@pytest.fixture
def embedder():
    return load_embedder()


@pytest.fixture
def cross_encoder():
    return load_cross_encoder()
