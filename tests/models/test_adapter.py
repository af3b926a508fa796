import numpy as np
import pytest
from safetensors.numpy import save_file

from partcache._models import CrossEncoder, ModelError
from partcache._models.compile.checkpoint import Checkpoint
from partcache._models.sources import DEBERTA

QUERY = "deberta.encoder.layer.0.attention.self.query_proj.weight"
PAIR = [("Is shipping free?", "Does delivery cost nothing?")]


@pytest.fixture(scope="module")
def base():
    return Checkpoint(DEBERTA.files(None)["model.safetensors"], None)


@pytest.fixture
def adapted(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTCACHE_HOME", str(tmp_path))

    def load(tensors, **metadata):
        save_file(tensors, tmp_path / "adapter.safetensors", metadata or None)
        return CrossEncoder(None, tmp_path / "adapter.safetensors", 1)

    return load


def test_a_low_rank_update_equals_the_merged_tensor(cross_encoder, base, adapted):
    random = np.random.default_rng(0)
    a, b = (random.normal(0, 0.2, shape).astype(np.float16) for shape in [(4, 384), (384, 4)])
    merged = base(QUERY) + b.astype(np.float32) @ a.astype(np.float32)
    low_rank = adapted({f"{QUERY}.lora_a": a, f"{QUERY}.lora_b": b}).logits(PAIR)
    assert low_rank == pytest.approx(adapted({QUERY: merged}).logits(PAIR), abs=1e-4)
    assert np.abs(low_rank - cross_encoder.logits(PAIR)).max() > 0.1


def test_a_new_classifier_on_fewer_layers(base, adapted):
    dropped = "deberta.encoder.layer.2.output.dense.weight"
    whole = adapted({dropped: np.zeros_like(base(dropped))}, layers="2")
    head = {name: base(name)[:2] for name in ("classifier.weight", "classifier.bias")}
    model = adapted(head, layers="2", labels="different,same")
    assert model.labels == ("different", "same")
    assert model.logits(PAIR) == pytest.approx(whole.logits(PAIR)[:, :2], abs=1e-4)


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({"no.such.weight": np.ones(1)}, {}, "matches no tensor"),
        ({f"{QUERY}.lora_a": np.ones((2, 384))}, {}, "both lora_a and lora_b"),
        ({QUERY: np.ones((384, 1))}, {}, "has shape"),
        ({QUERY: np.full((384, 384), np.inf)}, {}, "not finite"),
        ({"classifier.weight": np.ones((2, 384))}, {}, "has 2 outputs"),
        ({"classifier.bias": np.ones(3)}, {"layers": "13"}, "13 of 12 layers"),
    ],
)
def test_a_faulty_adapter_is_refused(adapted, tensors, metadata, message):
    with pytest.raises(ModelError, match=message):
        adapted(tensors, **metadata)
