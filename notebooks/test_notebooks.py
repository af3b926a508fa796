"""Runs the tutorials. With WRITE_NOTEBOOKS=1, it also saves them with their fresh outputs."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

from partcache import SemanticCache

FOLDER = Path(__file__).parent
ABSOLUTE_PATH = re.compile(r"(?<![\w./])/[\w.-]+/|\b[A-Z]:\\")

pytestmark = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem
)


@pytest.fixture(autouse=True, scope="module")
def _downloads_done(_patient_and_offline):
    """The first use of the models and of matplotlib reports progress, which is no output."""
    import matplotlib.font_manager  # noqa: F401

    SemanticCache().close()


def execute(notebook, temporary_folder):
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    # With no folders to search, "python3" is this interpreter, whatever kernels are registered.
    client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    client.execute(cwd=FOLDER, env=os.environ | {"TMPDIR": str(temporary_folder)})


def assert_presentable(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error" and output.get("name") != "stderr", output
        text = output.get("text") or output.data["text/plain"]
        assert "\r" not in text and not ABSOLUTE_PATH.search(text), text


def test_it_runs_and_leaves_no_files(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    before = set(FOLDER.iterdir())
    execute(notebook, tmp_path)
    assert_presentable(notebook)
    assert set(FOLDER.iterdir()) == before
    assert not list(tmp_path.iterdir())
    if os.environ.get("WRITE_NOTEBOOKS") == "1":
        nbformat.write(notebook, path)


def test_the_saved_copy_has_its_outputs(path):
    assert_presentable(nbformat.read(path, as_version=4))
