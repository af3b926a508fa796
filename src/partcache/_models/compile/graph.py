"""A small writer of ONNX graphs, and the blocks that both transformers share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from partcache._models.artefacts import GRAPH

Array = NDArray[Any]
Weights = Callable[[str], Array]
"""Gives a float32 tensor by its Hugging Face name."""

_WEIGHTS = "weights.bin"
_FUSED = {"DynamicQuantizeMatMul", "FusedMatMul", "Gelu", "MultiHeadAttention"}
# Without VNNI, x86 adds two products of uint8 and int8 in 16 bits, where 2 * 255 * 64 still fits.
_WEIGHT_LIMIT = 64


class Graph:
    """Takes `ids` of shape (1, tokens). Values are passed around by name."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._file = weights_file
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        return self.multi_op(kind, 1, *inputs, **attributes)[0]

    def multi_op(
        self, kind: str, count: int, *inputs: str | Array | list[int], **attributes: Any
    ) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{kind}{len(self._nodes)}.{index}" for index in range(count)]
        domain = "com.microsoft" if kind in _FUSED else ""
        self._nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """x @ weight.T + bias, in int8 with one scale for each output."""
        integers, scales = quantise_rows(weight, _WEIGHT_LIMIT)
        return self.op("DynamicQuantizeMatMul", x, integers.T, scales, "", bias)

    def add_and_norm(self, x: str, skip: str, weights: Weights, name: str, epsilon: float) -> str:
        gain, bias = weight_and_bias(weights, f"{name}.LayerNorm")
        # The fused SkipLayerNormalization is several times slower on the CPU than these two.
        return self.op("LayerNormalization", self.op("Add", x, skip), gain, bias, epsilon=epsilon)

    def finish_layer(
        self, x: str, attended: str, weights: Weights, layer: str, epsilon: float
    ) -> str:
        """Everything in an encoder layer that follows the attention itself."""

        def dense(value: str, name: str) -> str:
            return self.linear(value, *weight_and_bias(weights, f"{layer}.{name}.dense"))

        projected = dense(attended, "attention.output")
        x = self.add_and_norm(projected, x, weights, f"{layer}.attention.output", epsilon)
        fed = dense(self.op("Gelu", dense(x, "intermediate")), "output")
        return self.add_and_norm(fed, x, weights, f"{layer}.output", epsilon)

    def table(self, blocks: Iterable[Array]) -> str:
        """Store blocks of rows as one tensor, which the runtime maps instead of loading."""
        self._file.write(bytes(-self._file.tell() % 64))
        offset, rows = self._file.tell(), 0
        for block in blocks:
            self._file.write(block.tobytes())
            rows += len(block)
        tensor = TensorProto(
            name=f"tensor{len(self._tensors)}",
            dims=(rows, *block.shape[1:]),
            data_type=helper.np_dtype_to_tensor_dtype(block.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": _WEIGHTS, "offset": offset, "length": self._file.tell() - offset}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors.append(tensor)
        return tensor.name

    def save(self, output: str, width: int, **metadata: str) -> None:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["output"])],
            "partcache",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, width])],
            self._tensors,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        helper.set_model_props(model, metadata)
        Path(self._file.name).with_name(GRAPH).write_bytes(model.SerializeToString())

    def _constant(self, value: Array | list[int]) -> str:
        array = np.array(value, np.int64) if isinstance(value, list) else value
        if array.ndim > 1:
            return self.table([array])
        self._tensors.append(numpy_helper.from_array(array, f"tensor{len(self._tensors)}"))
        return self._tensors[-1].name


@contextmanager
def new_graph(folder: Path) -> Iterator[Graph]:
    with (folder / _WEIGHTS).open("wb") as file:
        yield Graph(file)


def weight_and_bias(weights: Weights, name: str) -> tuple[Array, Array]:
    return weights(f"{name}.weight"), weights(f"{name}.bias")


def quantise_rows(matrix: Array, limit: int) -> tuple[Array, Array]:
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / limit
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)
