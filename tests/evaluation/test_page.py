from html.parser import HTMLParser

import pytest

from partcache.evaluation import replay
from tests.evaluation.traffic import MODELS, OTHER, RESET, SURE, write

MARKUP = '<img src="x.png"></table><script>1</script>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.marked = [], set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()
        self._in_mark = tag == "mark"

    def handle_endtag(self, tag):
        self._in_mark = False

    def handle_data(self, data):
        self.text += data
        if self.tags and self._in_mark:
            self.marked.append(data)


@pytest.fixture
def page(tmp_path):
    def page_of(rows):
        found = replay(write(tmp_path / "a&b.jsonl", rows), **MODELS)
        found.write_html(tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return page_of


def test_prompts_and_routes_stay_text(page):
    route = f"{MARKUP}\u202e\ud800"
    shown = page({"prompt": f"{text} {MARKUP}", "route": route} for text in (RESET, RESET, SURE))
    assert f"{MARKUP}\\u202e\\ud800" in shown.text
    assert not {"img", "script", "link"} & set(shown.tags)
    assert not {"src", "href"} & shown.attributes


def test_a_quoted_pair_stays_text_and_shows_its_differences(page):
    shown = page({"prompt": f"{text} &amp; <b>", "group": text} for text in (RESET, SURE))
    assert f"{SURE} &amp; <b>" in shown.text
    assert set(shown.marked) == {"do", "can"}
    assert shown.tags.count("polyline") == 2
    assert "Right hits" in shown.text


def test_a_log_without_labels_claims_no_right_hits(page):
    shown = page({"prompt": text} for text in (RESET, SURE))
    assert shown.tags.count("polyline") == 2
    assert "Right" not in shown.text
    assert "no semantic hit could be checked" in shown.text


@pytest.mark.parametrize("row", [{"prompt": OTHER}, {"prompt": OTHER, "temperature": 1}])
def test_a_log_with_nothing_to_match_still_gets_a_page(page, row):
    assert "no setting makes a difference" in page([row]).text
