"""Writes DeBERTa-v3's graph for one short sequence, with all constant work done beforehand.

Its attention scores token i against token j as q[i]·k[j] + q[i]·K[i-j] + k[j]·Q[i-j], where
K and Q are the relative position embeddings under the layer's own key and query projections.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from partcache._models.artefacts import VOCABULARY
from partcache._models.compile.checkpoint import Checkpoint
from partcache._models.compile.graph import Array, Graph, new_graph, quantise_rows, weight_and_bias
from partcache._models.compile.vocabulary import sentencepiece_model
from partcache._models.reading import MAX_TOKENS

_LONGEST = 2 * MAX_TOKENS + 3
_ARCHITECTURE = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}


def build_deberta(files: Mapping[str, Path], adapter: Path | None, target: Path) -> None:
    config = json.loads(files["config.json"].read_bytes())
    for key, expected in _ARCHITECTURE.items():
        if config.get(key) != expected:
            raise ValueError(f"config.json must have {key}={expected}, as DeBERTa-v3 has")
    weights = Checkpoint(files["model.safetensors"], adapter)
    layers = int(weights.adapter_metadata.get("layers", config["num_hidden_layers"]))
    if not 1 <= layers <= config["num_hidden_layers"]:
        raise ValueError(f"the adapter keeps {layers} of {config['num_hidden_layers']} layers")
    names = config["id2label"]
    labels = weights.adapter_metadata.get("labels") or ",".join(
        names[index] for index in sorted(names, key=int)
    )
    outputs = len(weights("classifier.weight"))
    if len(labels.split(",")) != outputs:
        raise ValueError(f"the classifier has {outputs} outputs, but the labels are {labels}")

    (target / VOCABULARY).write_bytes(sentencepiece_model(files["tokenizer.json"]))
    with new_graph(target) as graph:
        graph.save(_Deberta(graph, weights, config).logits(layers), outputs, labels=labels)


class _Deberta:
    def __init__(self, graph: Graph, weights: Checkpoint, config: Mapping[str, Any]) -> None:
        self.graph = graph
        self.weights = weights
        self.heads: int = config["num_attention_heads"]
        self.hidden: int = config["hidden_size"]
        self.epsilon: float = config["layer_norm_eps"]
        embeddings = self._norm(weights("deberta.encoder.rel_embeddings.weight"), "encoder")
        self.relative = embeddings[_buckets(config)]
        self._write_position_indices()

    def logits(self, layers: int) -> str:
        graph, weights = self.graph, self.weights
        x = self._embeddings()
        for index in range(layers):
            layer = f"deberta.encoder.layer.{index}"
            attended = self._attention(x, layer)
            if index == layers - 1:  # the classifier reads the first token alone
                x, attended = (graph.op("Slice", v, [0], [1], [1]) for v in (x, attended))
            x = graph.finish_layer(x, attended, weights, layer, self.epsilon)
        x = graph.op("Flatten", x)
        x = graph.op("Gemm", x, *weight_and_bias(weights, "pooler.dense"), transB=1)
        x = graph.op("Gelu", x)
        return graph.op("Gemm", x, *weight_and_bias(weights, "classifier"), transB=1)

    def _embeddings(self) -> str:
        """Normalising a row undoes its scale, so the int8 table needs none."""
        graph = self.graph
        blocks = self.weights.blocks("deberta.embeddings.word_embeddings.weight")
        table = graph.table(quantise_rows(block, 127)[0] for block in blocks)
        words = graph.op("Cast", graph.op("Gather", table, "ids"), to=TensorProto.FLOAT)
        gain, bias = weight_and_bias(self.weights, "deberta.embeddings.LayerNorm")
        return graph.op("LayerNormalization", words, gain, bias, epsilon=self.epsilon)

    def _write_position_indices(self) -> None:
        """For n tokens, find the 2n-1 distances that occur, and each pair's place among them."""
        graph = self.graph
        tokens = graph.op("Shape", "ids", start=1)
        self.first_distance = graph.op("Sub", [_LONGEST], tokens)
        self.end_distance = graph.op("Add", [_LONGEST - 1], tokens)
        steps = graph.op("Slice", list(range(_LONGEST)), [0], tokens)
        i = graph.op("Unsqueeze", steps, [1])
        places = graph.op("Add", graph.op("Sub", i, steps), graph.op("Sub", tokens, [1]))
        self.places = graph.op("Expand", places, [2 * self.heads, 1, 1])

    def _attention(self, x: str, layer: str) -> str:
        graph, heads = self.graph, self.heads
        size = self.hidden // heads
        (query, query_bias), (key, key_bias), (value, value_bias) = (
            weight_and_bias(self.weights, f"{layer}.attention.self.{name}_proj")
            for name in ("query", "key", "value")
        )
        scale = (3 * size) ** -0.5
        query, query_bias = query * scale, query_bias * scale
        projected = graph.linear(
            x,
            np.concatenate([query, key, value]),
            np.concatenate([query_bias, key_bias, value_bias]),
        )
        by_head = graph.op("Reshape", projected, [-1, 3 * heads, size])
        by_head = graph.op("Transpose", by_head, perm=[1, 0, 2])
        q, k, v = graph.multi_op("Split", 3, by_head)

        # Keys meet the distances in reverse, so that one gather serves them and the queries.
        positions = np.hstack(
            [self.relative @ key.T + key_bias, self.relative[::-1] @ query.T + query_bias]
        )
        positions = positions.reshape(-1, 2 * heads, size).transpose(1, 0, 2)
        near = graph.op("Slice", positions, self.first_distance, self.end_distance, [1])
        q_and_k = graph.op("Slice", by_head, [0], [2 * heads])
        by_distance = graph.op("FusedMatMul", q_and_k, near, transB=1)
        by_pair = graph.op("GatherElements", by_distance, self.places, axis=2)
        from_query, from_key = graph.multi_op("Split", 2, by_pair)

        scores = graph.op("Add", graph.op("FusedMatMul", q, k, transB=1), from_query)
        scores = graph.op("Add", scores, graph.op("Transpose", from_key, perm=[0, 2, 1]))
        attended = graph.op("MatMul", graph.op("Softmax", scores), v)
        attended = graph.op("Transpose", attended, perm=[1, 0, 2])
        return graph.op("Reshape", attended, [1, -1, self.hidden])

    def _norm(self, rows: Array, name: str) -> Array:
        gain, bias = weight_and_bias(self.weights, f"deberta.{name}.LayerNorm")
        centred = rows - rows.mean(axis=1, keepdims=True)
        deviation = np.sqrt(rows.var(axis=1, keepdims=True) + self.epsilon)
        normal: Array = centred / deviation * gain + bias
        return normal


def _buckets(config: Mapping[str, Any]) -> Array:
    """The row of the position embeddings for each distance, from the most negative up."""
    span = config["position_buckets"]
    exact = span // 2
    reach = config["max_relative_positions"]
    reach = reach if reach > 0 else config["max_position_embeddings"]
    distance = np.arange(1 - _LONGEST, _LONGEST)
    size = np.abs(distance)
    growth = np.log(np.maximum(size, exact) / exact) / np.log((reach - 1) / exact)
    bucket = np.minimum(size, exact) + np.ceil(growth * (exact - 1)).astype(int)
    rows: Array = np.clip(np.sign(distance) * bucket + span, 0, 2 * span - 1)
    return rows
