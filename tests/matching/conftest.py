import pytest

from partcache import SemanticCache
from partcache._matching import Matcher


@pytest.fixture(scope="package")
def cache():
    with SemanticCache(tenant="acme") as default_cache:
        yield default_cache


@pytest.fixture(scope="package")
def matcher():
    return Matcher()
