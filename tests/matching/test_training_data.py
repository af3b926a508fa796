"""The training data parses, keeps its labels and stays apart from what is measured."""

import random
from pathlib import Path

from benchmarks.matching.datasets import OWN_DATA, load
from training.families import read_families
from training.frames import read_frames

DATA = Path(__file__).parents[2] / "training" / "data"


def test_a_frame_labels_synonyms_as_same_and_swaps_as_different(tmp_path):
    path = tmp_path / "one.frames"
    path.write_text("$CITY = Lyon / Oslo\n{Go|Travel} from $CITY to $CITY2\n")
    [frame] = read_frames(path)
    rng = random.Random(0)
    pairs = [pair for _ in range(50) for pair in frame.sample(rng)]
    assert {pair.same for pair in pairs} == {True, False}
    for a, b, same in pairs:
        assert same == (a.split()[1:] == b.split()[1:])


def test_every_frame_fills_all_its_slots():
    rng = random.Random(0)
    frames = [frame for path in DATA.glob("*.frames") for frame in read_frames(path)]
    texts = [text for frame in frames for pair in frame.sample(rng) for text in pair[:2]]
    assert texts
    assert [text for text in texts if "{" in text or "|" in text] == []


def test_hardly_any_measured_pair_is_in_a_family():
    """Writers who never saw each other's work still meet on the commonest questions."""
    family_of = {
        text.lower(): (path, number)
        for path in DATA.glob("*.txt")
        for number, family in enumerate(read_families(path))
        for group in family
        for text in group
    }
    for path in OWN_DATA.glob("*.jsonl"):
        homes = [[family_of.get(q.text.lower()) for q in pair] for pair in load(path).sessions]
        shared = sum(first is not None and first == second for first, second in homes)
        assert shared <= 0.005 * len(homes), path.name
