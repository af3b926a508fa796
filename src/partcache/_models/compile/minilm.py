"""Rewrites the published MiniLM graph with fused operators and pooling, on the same weights."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from partcache._models.artefacts import VOCABULARY
from partcache._models.compile.graph import Array, Graph, new_graph, weight_and_bias
from partcache._models.minilm import MARKERS

_HEADS = 12
_EPSILON = 1e-12
_WORDS = "embeddings.word_embeddings.weight"


def build_minilm(files: Mapping[str, Path], target: Path) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    if any(tokenizer["model"]["vocab"][token] != index for token, index in MARKERS.items()):
        raise ValueError("tokenizer.json does not hold BERT's vocabulary")
    # Without added tokens, "[SEP]" in a prompt is plain text.
    tokenizer.update(added_tokens=[], padding=None, truncation=None, post_processor=None)
    (target / VOCABULARY).write_text(json.dumps(tokenizer))

    weights = _PublishedWeights(files["onnx/model_quantized.onnx"])
    with new_graph(target) as graph:
        x = _embeddings(graph, weights)
        for index in range(weights.layers):
            layer = f"encoder.layer.{index}"
            x = graph.finish_layer(
                x, _attention(graph, x, weights, layer), weights, layer, _EPSILON
            )
        mean = graph.op("ReduceMean", x, axes=[1], keepdims=0)
        graph.save(graph.op("LpNormalization", mean), len(weights("embeddings.LayerNorm.bias")))


class _PublishedWeights:
    """The tensors of the quantised export, under their Hugging Face names."""

    def __init__(self, path: Path) -> None:
        graph = onnx.load_model_from_string(path.read_bytes()).graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        # The export numbers its matrices; only the nodes that use them kept their names.
        self._matrices = {
            ".".join([*node.name.split("/")[1:-1], "weight"]): node.input[1]
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }
        self.layers = sum(name.endswith("query.weight") for name in self._matrices)
        if not self.layers:
            raise ValueError(f"{path} has no int8 attention layers")

    def __call__(self, name: str) -> Array:
        if name in self._matrices:
            return self._dequantised(self._matrices[name].removesuffix("_quantized")).T
        return self.stored(name) if name in self._tensors else self._dequantised(name)

    def stored(self, name: str) -> Array:
        return onnx.numpy_helper.to_array(self._tensors[name])

    def quantised(self, name: str) -> list[Array]:
        return [self.stored(f"{name}_{part}") for part in ("quantized", "scale", "zero_point")]

    def _dequantised(self, name: str) -> Array:
        integers, scale, zero = self.quantised(name)
        values: Array = (integers.astype(np.float32) - zero) * scale
        return values


def _embeddings(graph: Graph, weights: _PublishedWeights) -> str:
    table, scale, zero = weights.quantised(_WORDS)
    words = graph.op("DequantizeLinear", graph.op("Gather", table, "ids"), scale, zero)
    positions = weights("embeddings.position_embeddings.weight")
    positions = positions + weights("embeddings.token_type_embeddings.weight")[0]
    used = graph.op("Slice", positions[None], [0], graph.op("Shape", "ids", start=1), [1])
    return graph.add_and_norm(words, used, weights, "embeddings", _EPSILON)


def _attention(graph: Graph, x: str, weights: _PublishedWeights, layer: str) -> str:
    parts = [
        weight_and_bias(weights, f"{layer}.attention.self.{name}")
        for name in ("query", "key", "value")
    ]
    projected = graph.linear(x, *map(np.concatenate, zip(*parts, strict=True)))
    query, key, value = graph.multi_op("Split", 3, projected, axis=2)
    return graph.op("MultiHeadAttention", query, key, value, num_heads=_HEADS)
