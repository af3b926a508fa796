"""Trains the verifier's adapter: python -m training.train --output FILE."""

import argparse
import random
import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from partcache._matching import search_text
from training.augment import augment
from training.families import Pair, read_families, sample_family
from training.frames import read_frames
from training.network import PairScorer

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
DATA = Path(__file__).parent / "data"
BATCH_SIZE = 32
FRAME_DRAWS = 5
MAX_TOKENS = 128
NEAR_MISS_WEIGHT = 1.5


def draw_epoch(rng: random.Random) -> list[Pair]:
    pairs: list[Pair] = []
    for path in sorted(DATA.glob("*.txt")):
        for family in read_families(path):
            pairs += sample_family(family, rng)
    for path in sorted(DATA.glob("*.frames")):
        for frame in read_frames(path):
            for _ in range(FRAME_DRAWS + 2 * sum(map(len, frame.meanings))):
                pairs += frame.sample(rng)
    return [augment(pair, rng) for pair in pairs if not _numbers_differ(pair) or rng.random() < 0.3]


def _numbers_differ(pair: Pair) -> bool:
    """The partition keeps these apart, so the model needs few of them."""
    return not pair.same and set(re.findall(r"\d+", pair.a)) != set(re.findall(r"\d+", pair.b))


def make_batches(pairs: list[Pair], tokenizer: Tokenizer) -> list[tuple[Tensor, Tensor]]:
    """Batches of pairs of about one length, so that little time goes into padding."""
    encodings = tokenizer.encode_batch([(search_text(a), search_text(b)) for a, b, _ in pairs])
    rows = [
        (torch.tensor(encoding.ids), float(pair.same))
        for encoding, pair in zip(encodings, pairs, strict=True)
        if len(encoding) <= MAX_TOKENS
    ]
    rows.sort(key=lambda row: len(row[0]))
    batches = []
    for start in range(0, len(rows), BATCH_SIZE):
        ids, labels = zip(*rows[start : start + BATCH_SIZE], strict=True)
        batches.append((pad_sequence(list(ids), batch_first=True), torch.tensor(labels)))
    return batches


def train(model: PairScorer, batches: list[tuple[Tensor, Tensor]], learning_rate: float) -> None:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 60, 1 - step / len(batches))
    )
    recent = 0.0
    for step, (ids, labels) in enumerate(batches, start=1):
        weights = NEAR_MISS_WEIGHT + labels * (1 - NEAR_MISS_WEIGHT)
        loss = binary_cross_entropy_with_logits(model(ids), labels, weights)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent += loss.item()
        if step % 100 == 0:
            print(f"step {step} of {len(batches)}: loss {recent / 100:.3f}", flush=True)
            recent = 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--layers", type=int, default=12, help="keep the first N layers")
    parser.add_argument("--frozen", type=int, default=0, help="leave the first N layers unchanged")
    parser.add_argument("--rank", type=int, default=28)
    parser.add_argument("--learning-rate", type=float, default=6e-4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    rng = random.Random(options.seed)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
    tokenizer.no_padding()
    batches = []
    for _ in range(options.epochs):
        pairs = draw_epoch(rng)
        epoch = make_batches(rng.sample(pairs, len(pairs)), tokenizer)
        batches += rng.sample(epoch, len(epoch))

    checkpoint = Path(hf_hub_download(MODEL, "model.safetensors", revision=REVISION))
    model = PairScorer(checkpoint, options.layers, options.rank, options.frozen)
    train(model, batches, options.learning_rate)
    model.save_adapter(options.output)


if __name__ == "__main__":
    main()
