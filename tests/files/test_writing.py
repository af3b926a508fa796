import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partcache._files import private_file, read_pairs, write_csv

CELLS = st.text("=+-@'\",;\t\r\n a1é\0", min_size=1, max_size=8).filter(str.strip)


@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    rows = [(a, b, "yes") for a, b in rows]
    assert write_csv(path, ["a", "b", "same"], rows) == len(rows)
    assert [(pair.a, pair.b, "yes") for pair in read_pairs(path)] == rows


def test_no_cell_is_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", " =1"]
    write_csv(tmp_path / "a.csv", ["text", "score"], [(text, -0.5) for text in formulas])
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [[f"'{text}", "-0.5"] for text in formulas]


def test_a_file_is_private_even_if_it_replaces_a_public_one(saved):
    path = saved("old")
    path.chmod(0o644)
    with private_file(path) as file:
        file.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_failed_write_leaves_the_old_file_and_no_draft(saved):
    path = saved("old")
    with pytest.raises(KeyboardInterrupt), private_file(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]
