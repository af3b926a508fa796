import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_importing_the_core_loads_nothing_heavy():
    program = "import sys, partcache; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    heavy = {"qdrant_client", "onnx", "onnxruntime", "numpy", "huggingface_hub", "tiktoken"}
    assert not loaded & (heavy | {"langchain_core", "llama_index", "torch"})


@pytest.mark.parametrize("adapter", ["langchain_partcache", "llama_index_partcache"])
def test_adapters_use_only_the_cores_public_names(adapter):
    imported = {
        f"{node.module}.{alias.name}"
        for path in (ROOT / "integrations" / adapter).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "partcache"
        for alias in node.names
    }
    assert imported
    assert [name for name in imported if "._" in name] == []


def test_the_lock_file_has_no_pytorch_and_no_host():
    lock = (ROOT / "requirements.lock").read_text("utf-8")
    assert "qdrant-edge-py==" in lock
    assert "torch" not in lock
    assert "://" not in lock
