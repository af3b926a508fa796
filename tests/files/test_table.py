import tracemalloc

import pytest

from partcache._files import FileError, read_log, read_pairs

PLAIN = 'prompt,answer\n"Hi, is the café open?",Yes\n"Two\nlines",No\n'
EXPECTED = [("Hi, is the café open?", "Yes"), ("Two\nlines", "No")]


def contents(path, named=None):
    return [(record.prompt, record.answer) for record in read_log(path, named)]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        'prompt;answer\nHi, is the café open?;Yes\n"Two\nlines";No\n',
        'sep=;\nprompt;answer\nHi, is the café open?;Yes\n"Two\nlines";No\n',
        'prompt\tanswer\nHi, is the café open?\tYes\n"Two\nlines"\tNo',
        'prompt,answer\r\n"Hi, is the café open?",Yes\r\n"Two\nlines",No\r\n',
        '\n,\nprompt,answer\n\n"Hi, is the café open?",Yes\n , \n"Two\nlines",No,,\n\n',
        "Support log, March\n\n" + PLAIN,
        "Questions,\n" + PLAIN,
        ' ANSWER , Prompt \nYes, "Hi, is the café open?"\nNo, "Two\nlines"\n',
        'Question,Response\n"Hi, is the café open?",Yes\n\ufeffQuestion,Response\n"Two\nlines",No',
        PLAIN + "Total,2\n",
        '{"Prompt": "Hi, is the café open?", "answer": "Yes"}\r\n\r\n'
        '{"text": "Two\\nlines", "output": "No"}',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    assert contents(saved(content)) == EXPECTED


def test_rows_know_the_line_on_which_they_start(saved):
    path = saved('Title\nprompt,answer\n"a\nb",1\n\nc,2\n')
    assert [record.line for record in read_log(path)] == [3, 6]


def test_one_column_keeps_its_commas_and_semicolons(saved):
    path = saved('prompt\nHi, you; there\n"Quoted, too"\nprompt\n')
    assert [prompt for prompt, _ in contents(path)] == ["Hi, you; there", "Quoted, too", "prompt"]


def test_a_text_file_has_one_prompt_in_each_line(saved):
    path = saved('"Hi", you\r\n\r\nquestion\r\n  indented\r\n', "prompts.txt")
    assert [prompt for prompt, _ in contents(path)] == ['"Hi", you', "question", "  indented"]


def test_a_text_file_with_a_header_is_a_table(saved):
    assert contents(saved("prompt\tanswer\nWhy?\tBecause\n", "log.txt")) == [("Why?", "Because")]


def test_a_huge_cell_is_read_whole(saved):
    prompt = "word, " * 500_000
    assert contents(saved(f'prompt,answer\n"{prompt}",ok\n')) == [(prompt, "ok")]


def test_columns_can_be_named_or_ignored(saved):
    path = saved("User;Antwort;text;tenant\nWarum?;Darum;other;acme\n")
    [record] = read_log(path, {"prompt": "user", "answer": "antwort", "tenant": ""})
    assert (record.prompt, record.answer) == ("Warum?", "Darum")
    assert record.request.user is record.request.tenant is None


def test_a_named_column_may_be_nested(saved):
    path = saved('{"call": {"said": "Why?"}}\n', "log.jsonl")
    assert contents(path, {"prompt": "call.said"}) == [("Why?", None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "prompt,answer\n", "no rows"),
        ("a.csv", "frage,antwort\na,b\n", "no header has a column 'prompt'.*--column prompt="),
        ("a.csv", "prompt,answer\na,b\nHi, you,c\n", "line 3: the header has 2 cells.* has 3"),
        ("a.csv", "prompt,answer\na,b\nstray\n", "line 3: the header has 2 cells.* has 1"),
        ("a.csv", 'prompt,answer\na,b\n"open,c\nd,e\n', "line 3: a quoted cell is not closed"),
        ("a.csv", "prompt,answer\n,b\n", "line 2: prompt is empty"),
        ("a.csv", "prompt,Prompt\na,b\n", "line 1: 2 columns are named for prompt"),
        ("a.csv", "prompt\ncafé\n".encode("cp1252"), "not UTF-8"),
        ("a.csv", "prompt\ncafé\n".encode("utf-16"), "not UTF-8"),
        ("a.jsonl", '{"prompt": "a"}\n{"prompt": \n', "line 2: it is not JSON"),
        ("a.jsonl", '{"prompt": "a"}\n7\n', "line 2: it is not a JSON object"),
        ("a.json", '[\n{"prompt": "a"}\n]', "line 1: it is a JSON list"),
        ("a.jsonl", '{"prompt": {"deep": 1}}', "line 1: prompt must be text"),
        pytest.param("a.jsonl", '{"a":' * 100_000, "line 1: it is not JSON", id="nested"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(saved, name, content, message):
    with pytest.raises(FileError, match=message):
        contents(saved(content, name))


@pytest.mark.parametrize("content", ["prompt\na\n", '{"prompt": "a"}\n'])
def test_a_mistyped_column_is_an_error(saved, content):
    with pytest.raises(FileError, match="'tennant'"):
        contents(saved(content), {"tenant": "tennant"})
    with pytest.raises(ValueError, match="no field 'tennant'"):
        contents(saved(content), {"tennant": "tenant"})


def test_a_long_file_is_streamed(saved):
    path = saved("prompt,answer\n" + "".join(f"{n} {'x' * 1000},ok\n" for n in range(5000)))
    tracemalloc.start()
    count = sum(1 for _ in read_log(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 4


def test_labels_in_their_usual_spellings(saved):
    labels = ["Yes", "no", "TRUE", "false", " 1", "0", ""]
    path = saved("A;B;Same?;route\n" + "".join(f"x;y;{label};faq\n" for label in labels))
    pairs = list(read_pairs(path))
    assert [pair.same for pair in pairs] == [True, False, True, False, True, False, None]
    assert (pairs[0].a, pairs[0].b, pairs[0].route) == ("x", "y", "faq")


def test_json_labels(saved):
    lines = [f'{{"a": "x", "b": "y", "same": {label}}}' for label in ("true", "false", 0, "null")]
    pairs = read_pairs(saved("\n".join(lines), "pairs.jsonl"))
    assert [pair.same for pair in pairs] == [True, False, False, None]


def test_an_unclear_label_is_an_error(saved):
    with pytest.raises(FileError, match="line 3: same is 'maybe'"):
        list(read_pairs(saved("a,b,same\nx,y,no\nx,y,maybe\n")))
