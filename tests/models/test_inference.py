"""Reference values come from the float32 models under transformers."""

import numpy as np
import pytest

from partcache._models import load_cross_encoder, load_embedder

LONG = "The parcel left the depot on Monday and nobody has seen it since. " * 8
REFERENCES = [
    # texts, their cosine, and the logits of contradiction, entailment and neutral
    (
        "How do I reset my password?",
        "How can I change a forgotten password?",
        0.846,
        [-2.67, -0.48, 3.4],
    ),
    ("I want to cancel my plan", "I do not want to cancel my plan", 0.972, [4.5, -2.81, -1.92]),
    ("Where is my order?", "Where is my order from last week?", 0.793, [-1.16, -3.01, 4.25]),
    ("Is shipping free?", "Does delivery cost nothing?", 0.677, [-2.85, 2.61, -1.06]),
    (LONG + "The box is red.", LONG + "The box is blue.", 0.961, [3.85, -3.52, -0.49]),
]
PAIRS = [(a, b) for a, b, *_ in REFERENCES]


@pytest.fixture(params=[load_embedder, load_cross_encoder])
def model(request):
    return request.param()


@pytest.mark.parametrize(("a", "b", "cosine", "logits"), REFERENCES, ids=range(len(REFERENCES)))
def test_results_match_the_float_models(embedder, cross_encoder, a, b, cosine, logits):
    first, second = embedder.embed([a, b])
    assert first @ second == pytest.approx(cosine, abs=0.03)
    assert cross_encoder.logits([(a, b)])[0] == pytest.approx(logits, abs=0.5)


def test_vectors_lie_in_the_published_models_space(embedder):
    vectors = embedder.embed(["How do I reset my password?", ""])
    assert (vectors.shape, vectors.dtype) == ((2, embedder.dimensions), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0, :6] == pytest.approx([0.007, -0.063, -0.072, -0.032, -0.043, 0.07], abs=0.015)


def test_labels_and_token_ids(cross_encoder):
    assert cross_encoder.labels == ("contradiction", "entailment", "neutral")
    ids = cross_encoder.encode("Is shipping free?", "Does delivery cost nothing?")
    assert ids == [1, 273, 268, 2741, 484, 302, 2, 2467, 1779, 751, 942, 302, 2]


def test_a_result_does_not_depend_on_its_batch(embedder, cross_encoder):
    texts = [a for a, _ in PAIRS]
    assert np.array_equal(embedder.embed(texts), [embedder.embed([text])[0] for text in texts])
    assert np.array_equal(
        cross_encoder.logits(PAIRS), [cross_encoder.logits([p])[0] for p in PAIRS]
    )


def test_empty_batches(embedder, cross_encoder):
    assert embedder.embed([]).shape == (0, 384)
    assert cross_encoder.logits([]).shape == (0, 3)


@pytest.mark.parametrize(
    "text", ["", "Hello", "two\nlines\tand\u00a0spaces", "café", "cafe\u0301", "€5 — “x”", "[UNK]"]
)
def test_readable(model, text):
    assert model.unreadable(text) is None


@pytest.mark.parametrize("text", ["a\u200bb", "a\x00", "a\x1cb", "\ud800", "\ufffd", "a▁b", "𓀀"])
def test_unknown_or_dropped_characters(model, text):
    assert model.unreadable(text) == "unknown_tokens"


def test_the_embedder_cannot_read_a_struck_symbol(embedder):
    assert np.array_equal(*embedder.embed(["a ≠ b", "a = b"]))
    assert embedder.unreadable("a ≠ b") == "unknown_tokens"


def test_the_limit_is_128_tokens(model):
    assert model.unreadable("word " * 128) is None
    assert model.unreadable("word " * 129) == "too_long"
    assert model.unreadable("word " * 100_000) == "too_long"


def test_the_cross_encoder_reads_the_longest_pair_and_cuts_nothing(cross_encoder):
    start = "word " * 127
    same, other = cross_encoder.logits([(start + "yes", start + end) for end in ("yes", "no")])
    assert not np.array_equal(same, other)
    with pytest.raises(ValueError, match="129 tokens"):
        cross_encoder.logits([("short", "word " * 129)])


def test_the_embedder_reads_the_start_of_a_long_text(embedder):
    assert np.array_equal(*embedder.embed(["word " * 128, "word " * 100_000]))


@pytest.mark.parametrize("marker", ["[SEP]", "[CLS]", "[PAD]", "[UNK]", "[MASK]"])
def test_special_token_text_is_plain_text(embedder, cross_encoder, marker):
    ids = cross_encoder.encode(f"a {marker} b", marker)
    assert [token for token in ids if token in (0, 1, 2, 3, 128_000)] == [1, 2, 2]
    assert np.array_equal(*embedder.embed([marker, f"[ {marker[1:-1].lower()} ]"]))
