import json
import os
import shutil
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from partcache._models import MiniLM, ModelError, load_cross_encoder, load_embedder
from partcache._models.artefacts import GRAPH, prepared
from partcache._models.sources import MINILM


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTCACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    copy = tmp_path / "copy"
    (copy / "onnx").mkdir(parents=True)
    for name, path in MINILM.files(None).items():
        shutil.copyfile(path, copy / name)
    return copy


@pytest.fixture
def hub(tmp_path):
    """A hub that answers every request with the same few bytes, under a chosen status."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(self.server.status)
            self.send_header("X-Repo-Commit", MINILM.revision)
            self.send_header("ETag", '"other"')
            self.send_header("Content-Length", "5")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"other")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_models_are_shared(embedder, cross_encoder):
    assert load_embedder(None, threads=1) is embedder
    assert load_cross_encoder(None, adapter=None) is cross_encoder


def test_import_is_light_and_a_warm_start_needs_no_builder_or_hub(embedder, cross_encoder):
    result = python(
        "import os, sys; import partcache._models as m\n"
        "assert not {'onnxruntime', 'tokenizers', 'sentencepiece'} & set(sys.modules)\n"
        "os.environ.pop('ORT_DISABLE_TELEMETRY', None)\n"
        "m.load_embedder().embed(['a']); m.load_cross_encoder().logits([('a', 'b')])\n"
        "assert not {'onnx', 'huggingface_hub', 'safetensors'} & set(sys.modules)\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("status", "cause"), [(404, "Could not download"), (200, "SHA-256")])
def test_a_failed_download_names_the_model_and_the_way_out(home, hub, status, cause):
    hub.status = status
    result = python("import partcache._models as m; m.load_embedder()", **hub.environment)
    message = result.stderr.rpartition("ModelError: ")[2]
    for part in (cause, MINILM.repo, "embedder_path=", "PARTCACHE_EMBEDDER_PATH", *MINILM.sha256):
        assert part in message
    assert not list(home.glob("models/*/"))


def test_a_local_copy_is_the_same_model(embedder, home, folder):
    local = MiniLM(folder, 1)
    assert local.fingerprint == embedder.fingerprint
    assert np.array_equal(local.embed(["hello"]), embedder.embed(["hello"]))


def test_other_files_give_another_fingerprint(embedder, home, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokenizer["normalizer"]["lowercase"] = False
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert MiniLM(folder, 1).fingerprint != embedder.fingerprint


def test_an_incomplete_folder_names_what_it_lacks(tmp_path):
    (tmp_path / "config.json").touch()
    with pytest.raises(ModelError, match=r"lacks tokenizer.json, model.safetensors.*verifier_path"):
        load_cross_encoder(tmp_path)


@pytest.mark.parametrize("name", MINILM.sha256)
def test_a_folder_of_other_files_is_refused(home, folder, name):
    (folder / name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ModelError, match="not a usable embedder"):
        load_embedder(folder)


def test_an_unwritable_home_names_the_remedy(home):
    home.touch()
    with pytest.raises(ModelError, match="PARTCACHE_HOME"):
        MiniLM(None, 1)


@pytest.mark.parametrize("name", [GRAPH, "checksums.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(b"grapH")])
def test_a_damaged_artefact_is_rebuilt(home, name, damage):
    builds = []

    def build(target):
        builds.append(target)
        (target / GRAPH).write_bytes(b"graph")

    artefact = prepared("model", [], build)
    assert prepared("model", [], build) == artefact
    assert len(builds) == 1
    damage(artefact / name)
    assert (prepared("model", [], build) / GRAPH).read_bytes() == b"graph"
    assert len(builds) == 2


def test_concurrent_first_starts_share_one_private_artefact(home, folder):
    code = (
        "import pathlib, partcache._models as m\n"
        f"print(m.load_embedder(pathlib.Path({str(folder)!r})).embed(['a']).sum())"
    )
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(python, [code] * 3))
    assert [result.returncode for result in results] == [0, 0, 0], results
    assert len({result.stdout for result in results}) == 1
    (artefact,) = home.glob("models/*/")
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in (home, artefact)} == {0o700}
