import json
from typing import NamedTuple

import pytest

from partcache import Request, SemanticCache, scope
from partcache._cli import main

RESET = "How do I reset my password?"
RESET_REWORDED = "How can I reset my password?"
ORDER = "Where is order 70315?"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def failed(self, code, message):
        return (self.code, self.out, self.err.count("\n")) == (code, "", 1) and message in self.err


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Outcome(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture(params=["path", "url"])
def place(request, tmp_path):
    """The options of a cache that does not exist yet."""
    if request.param == "path":
        return {"path": tmp_path / "cache"}
    return {"url": request.getfixturevalue("double").url}


@pytest.fixture
def at(place):
    """The same place, as arguments."""
    return [f"--{name}={value}" for name, value in place.items()]


@pytest.fixture
def filled(place):
    with SemanticCache(**place, max_entries=50) as cache:
        assert cache.store(Request(RESET, model="small", tenant="acme"), "Use the link.")
        with scope(tenant="acme", user="ann", prompt_version="v2", tags=["orders"], route="shop"):
            assert cache.store(Request(ORDER, model="large"), "In Leeds.")
        assert cache.store(Request(RESET, model="small", tenant="globex"), "Ask IT.")
