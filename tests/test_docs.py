"""The Python examples of each page run, top to bottom, against a loopback provider."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from partcache._options import Options
from tests.support.provider_stub import ProviderStub

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Examples that are tests are called as tests.
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run(program, folder, provider, double):
    script = folder / "test_example.py"
    script.write_text(program.replace("http://localhost:6333", double.url), "utf-8")
    environment = dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE"], provider.openai_url)
    done = subprocess.run(
        [*PYTEST, script] if "\ndef test_" in program else [sys.executable, script],
        cwd=folder,
        env=os.environ | environment | {"OPENAI_API_KEY": "test"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, double):
    with ProviderStub() as provider:
        run("\n".join(examples(page)), tmp_path, provider, double)


def test_the_quick_start_hits_when_it_is_run_again(tmp_path, double):
    quick_start = examples(ROOT / "README.md")[0]
    with ProviderStub() as provider:
        first, second = (run(quick_start, tmp_path, provider, double).split() for _ in range(2))
    assert (first, second) == (["miss", "semantic", "miss"], ["exact", "semantic", "exact"])
    assert provider.count == 2


def test_every_option_is_documented():
    reference = (ROOT / "docs/options.md").read_text("utf-8")
    assert [name for name in Options.model_fields if f"`{name}`" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
