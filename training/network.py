"""DeBERTa-v3 with low-rank adapters, written for short pairs on one CPU core.

The stock implementation projects all 512 relative positions in every layer, which costs more than
a batch of short questions does. This one projects only the positions in use.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

HEADS = 6
LABELS = ("different", "same")
_EPSILON = 1e-7
_NLI_ENTAILMENT = 1
_PROJECTIONS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}


class _LowRankProduct(torch.autograd.Function):
    """x @ merged.T + bias, with gradients for the two factors but none for the frozen weight."""

    @staticmethod
    def forward(ctx, x: Tensor, merged: Tensor, bias: Tensor, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(x, merged, a, b)
        return functional.linear(x, merged, bias)

    @staticmethod
    def backward(ctx, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, merged, a, b = ctx.saved_tensors
        dx = dy @ merged if ctx.needs_input_grad[0] else None
        return dx, None, None, (dy @ b).T @ x, dy.T @ (x @ a.T)


class Adapted(nn.Module):
    """A frozen linear layer plus a trained low-rank change."""

    def __init__(self, weights: dict[str, Tensor], name: str, rank: int) -> None:
        super().__init__()
        self.name = f"{name}.weight"
        self.weight = weights[self.name].bfloat16()
        self.bias = weights[f"{name}.bias"].bfloat16()
        outputs, inputs = self.weight.shape
        self.a = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.b = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.a.bfloat16(), self.b.bfloat16()
        merged = torch.addmm(self.weight, b.detach(), a.detach())
        rows = _LowRankProduct.apply(x.reshape(-1, x.shape[-1]), merged, self.bias, a, b)
        return rows.view(*x.shape[:-1], -1)


def _normalise(x: Tensor, weights: dict[str, Tensor], name: str) -> Tensor:
    scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
    return functional.layer_norm(x, x.shape[-1:], scale, shift, _EPSILON)


def _split_heads(x: Tensor) -> Tensor:
    """(batch, length, width) -> (head, batch, length, width / head)."""
    return x.unflatten(-1, (HEADS, -1)).movedim(-2, 0).contiguous()


class Layer(nn.ModuleDict):
    def __init__(self, weights: dict[str, Tensor], index: int, rank: int) -> None:
        name = f"deberta.encoder.layer.{index}"
        super().__init__(
            {key: Adapted(weights, f"{name}.{path}", rank) for key, path in _PROJECTIONS.items()}
        )
        self.name = name
        self.weights = weights

    def forward(self, x: Tensor, positions: Tensor, padding: Tensor, first_only: bool) -> Tensor:
        batch, length, _ = x.shape
        rows = torch.cat([x.flatten(0, 1), positions])
        sizes = [batch * length, len(positions)]
        query, position_query = map(_split_heads, self["query"](rows).split(sizes))
        key, position_key = map(_split_heads, self["key"](rows).split(sizes))
        shape = (HEADS, batch, length, -1)
        steps = torch.arange(length)
        offset = (steps[:, None] - steps + length - 1).expand(shape)
        scores = query.view(shape) @ key.view(shape).mT
        scores = scores + (query @ position_key.mT).view(shape).gather(-1, offset)
        scores = scores + (key @ position_query.mT).view(shape).gather(-1, offset.mT).mT
        attention = (scores * (3 * query.shape[-1]) ** -0.5 + padding).softmax(-1)
        context = (attention @ _split_heads(self["value"](x))).movedim(0, -2).flatten(-2)
        if first_only:
            x, context = x[:, :1], context[:, :1]
        x = _normalise(x + self["mix"](context), self.weights, f"{self.name}.attention.output")
        change = self["narrow"](functional.gelu(self["widen"](x)))
        return _normalise(x + change, self.weights, f"{self.name}.output")


class PairScorer(nn.Module):
    """Token ids of a pair (0 pads) -> log-odds that one answer serves both."""

    def __init__(self, checkpoint: Path, layers: int, rank: int, frozen: int) -> None:
        super().__init__()
        self.weights = weights = load_file(checkpoint)
        self.layers = nn.ModuleList(Layer(weights, index, rank) for index in range(layers))
        self.layers[:frozen].requires_grad_(False)
        self.pooler = Adapted(weights, "pooler.dense", rank)
        nli = weights["classifier.weight"]
        self.direction = nn.Parameter(1.5 * (nli[_NLI_ENTAILMENT] - nli.mean(0)))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, ids: Tensor) -> Tensor:
        weights, length = self.weights, ids.shape[1]
        x = weights["deberta.embeddings.word_embeddings.weight"][ids]
        x = _normalise(x, weights, "deberta.embeddings").bfloat16()
        # Distances under 128 have a row each, around the middle of the table.
        table = weights["deberta.encoder.rel_embeddings.weight"]
        used = table[len(table) // 2 - length + 1 : len(table) // 2 + length]
        positions = _normalise(used, weights, "deberta.encoder").bfloat16()
        padding = ((ids == 0) * -1e4).bfloat16()[:, None, :]
        for layer in self.layers:
            x = layer(x, positions, padding, first_only=layer is self.layers[-1])
        return functional.gelu(self.pooler(x[:, 0])).float() @ self.direction + self.bias

    def save_adapter(self, path: Path) -> None:
        tensors = {
            "classifier.weight": torch.stack([torch.zeros_like(self.direction), self.direction]),
            "classifier.bias": torch.stack([torch.zeros(()), self.bias]),
        }
        for module in self.modules():
            if isinstance(module, Adapted) and module.a.requires_grad:
                tensors[f"{module.name}.lora_a"] = module.a
                tensors[f"{module.name}.lora_b"] = module.b
        metadata = {"layers": str(len(self.layers)), "labels": ",".join(LABELS)}
        save_file({name: value.detach().half() for name, value in tensors.items()}, path, metadata)
