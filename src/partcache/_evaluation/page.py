"""A replay as one page of HTML, with no script and nothing to fetch."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from html import escape
from importlib.resources import files

from partcache._evaluation.chart import Axis, Dot, chart, count_axis
from partcache._evaluation.findings import Comparison, Replay, Setting, Tally
from partcache._evaluation.wording import money, reason_in_words, route_name, share
from partcache._terminal import safe

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_USUAL_COSINE = 0.9
_SWEEP_METHOD = (
    "Both curves come from this one replay: each question is weighed against the entries that were "
    "stored when it was asked. Another setting would have stored somewhat different entries, and "
    "a stricter one might have served a later candidate, so confirm a choice by replaying with "
    "<code>--strictness</code>. The cosine threshold has the same embedder and partitions, but no "
    "identifiers or verifier."
)


def page(replay: Replay) -> str:
    title = f"Replay of {_text(replay.log)}"
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    notes = "".join(f"<li>{escape(note)}</li>" for note in replay.notes)
    sections = {
        "What each setting would serve": _sweep(replay),
        "By route": _routes(replay.routes) if replay.routes.keys() - {""} else "",
        "Why requests missed": _reasons(replay.misses),
        "Why requests bypassed the cache": _reasons(replay.bypasses),
        "The closest calls": _close_calls(replay),
        "How this was counted": f"<ul>{notes}</ul>",
    }
    body = "\n".join(
        f"<section><h2>{heading}</h2>{content}</section>"
        for heading, content in sections.items()
        if content
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style></head><body>
<h1>{title}</h1>
<p>What partcache would have done with {replay.total.requests:,} requests, starting empty, at
strictness {replay.strictness:g}. No model was called.</p>
<div class="cards">{"".join(_cards(replay.total))}</div>
{body}
</body></html>
"""


def _cards(total: Tally) -> Iterator[str]:
    def card(name: str, figure: str, detail: str) -> str:
        return f'<div class="card">{name}<b>{figure}</b><small>{detail}</small></div>'

    for name, count in (("Exact hits", total.exact), ("Semantic hits", total.semantic)):
        yield card(name, f"{count:,}", f"{share(count, total.requests)} of requests")
    if total.judged:
        detail = f"{share(total.wrong, total.judged)} of {total.judged:,} semantic"
        yield card("Wrong hits", f"{total.wrong:,}", detail)
    else:
        yield card("Wrong hits", "?", "no semantic hit could be checked")
    tokens = f"{total.input_tokens_saved:,} in, {total.output_tokens_saved:,} out"
    yield card("Tokens saved", f"{total.tokens_saved:,}", tokens)
    if total.money_saved is not None:
        yield card("Money saved", money(total.money_saved), "in your prices' currency")


def _sweep(replay: Replay) -> str:
    sweep = replay.sweep
    ours, cosine = sweep.by_strictness, sweep.by_cosine
    if not any(setting.hits for setting in (*ours, *cosine)):
        return "<p>No question was like an earlier one, so no setting makes a difference.</p>"
    judged = any(setting.right or setting.wrong for setting in (*ours, *cosine))
    if judged:
        # The loosest cosines would squeeze everything of interest against the left edge.
        shown = [*ours, *(setting for setting in cosine if setting.threshold >= _USUAL_COSINE)]
        x_axis = count_axis("Wrong hits", max(setting.wrong for setting in shown))
        shown += [setting for setting in cosine if setting.wrong <= x_axis.ticks[-1]]
        y_axis = count_axis("Right hits", max(setting.right for setting in shown))
        reading = "Higher and further left is better."
    else:
        x_axis = Axis("Strictness or cosine", (0.5, 0.6, 0.7, 0.8, 0.9, 1.0))
        y_axis = count_axis("Hits", max(setting.hits for setting in (*ours, *cosine)))
        reading = "The log has no groups or answers, so more hits may just be more wrong ones."

    def dots(settings: Sequence[Setting], current: float | None) -> list[Dot]:
        placed = (
            (s.threshold, (s.wrong, s.right) if judged else (s.threshold, s.hits)) for s in settings
        )
        return [
            Dot(x, y, f"{t:g}" if judged else "", t == current)
            for t, (x, y) in placed
            if x >= x_axis.ticks[0]
        ]

    drawn = chart(
        x_axis, y_axis, {"ours": dots(ours, replay.strictness), "cosine": dots(cosine, None)}
    )
    counted = f"the {sweep.new_wordings:,} distinct wordings that could match by meaning"
    if sweep.sampled < sweep.new_wordings:
        counted = f"a random {sweep.sampled:,} of {counted}"
    return (
        f"<p>For {counted}, each when first asked. {reading} The ring marks this replay.</p>"
        f'<div class="sweep">{drawn}'
        + _settings("ours", "━ partcache", "Strictness", ours, judged, replay.strictness)
        + _settings("cosine", "╍ Plain cosine", "Threshold", cosine, judged, None)
        + f"</div><small>{_SWEEP_METHOD}</small>"
    )


def _settings(
    style: str,
    caption: str,
    knob: str,
    settings: Sequence[Setting],
    judged: bool,
    current: float | None,
) -> str:
    def row(setting: Setting) -> list[str]:
        counts = (setting.right, setting.wrong) if judged else (setting.hits,)
        cells = [f"{setting.threshold:g}", *(f"{count:,}" for count in counts)]
        return [f"<b>{cell}</b>" for cell in cells] if setting.threshold == current else cells

    header = (knob, "Right", "Wrong") if judged else (knob, "Hits")
    return _table(style, header, map(row, settings), caption)


def _routes(routes: Mapping[str, Tally]) -> str:
    header = "Route", "Requests", "Exact", "Semantic", "Hit rate", "Wrong", "Tokens saved", "Money"
    rows = (
        (
            f"<bdi>{_text(route_name(name))}</bdi>",
            *(f"{count:,}" for count in (tally.requests, tally.exact, tally.semantic)),
            share(tally.exact + tally.semantic, tally.requests),
            f"{tally.wrong:,} ({share(tally.wrong, tally.judged)})" if tally.judged else "-",
            f"{tally.tokens_saved:,}",
            money(tally.money_saved),
        )
        for name, tally in routes.items()
    )
    return _table("routes", header, rows)


def _reasons(counts: Mapping[str, int]) -> str:
    if not counts:
        return ""
    most, total = max(counts.values()), sum(counts.values())
    rows = (
        (
            f"{escape(reason_in_words(reason))} <code>{escape(reason)}</code>",
            f'<span class="bar" style="width:{max(count / most, 0.005):.1%}"></span>',
            f"{count:,}",
            share(count, total),
        )
        for reason, count in counts.items()
    )
    return _table("reasons", ("Reason", "", "Requests", "Share"), rows)


def _close_calls(replay: Replay) -> str:
    lists = {
        "Wrong hits, most confident first": replay.wrong_hits,
        "Served, but only just": replay.barely_served,
        "Refused, but only just": replay.barely_refused,
    }
    header = "Questions, with their differences marked", "Confidence", "The log says"
    return "".join(
        f"<h3>{heading}</h3>{_table('pairs', header, map(_pair, pairs))}"
        for heading, pairs in lists.items()
        if pairs
    )


def _pair(pair: Comparison) -> tuple[str, str, str]:
    stored, asked = _marked(pair.stored, pair.asked)
    questions = "".join(
        f"<div><small>{name}</small><span><bdi>{text}</bdi> "
        f"<small>line&nbsp;{line}</small></span></div>"
        for name, text, line in (
            ("Stored", stored, pair.stored_line),
            ("Asked", asked, pair.asked_line),
        )
    )
    verdict = "-"
    if pair.same is not None:
        style = "right" if pair.same == pair.served else "wrong" if pair.served else ""
        verdict = f'<span class="{style}">{"same" if pair.same else "different"}</span>'
    return questions, f"{pair.confidence:.4f}", verdict


def _marked(first: str, second: str) -> tuple[str, str]:
    """Both texts as HTML, with the words that the other lacks at that place marked."""
    a, b = (re.findall(r"\w+\s*|\W\s*", text) for text in (first, second))
    plain = ([word.strip().casefold() for word in words] for words in (a, b))
    steps = SequenceMatcher(None, next(plain), next(plain), autojunk=False).get_opcodes()

    def html(words: Sequence[str], change: str) -> str:
        text = re.sub(r"[ \n]+", " ", "".join(words))
        if change == "equal" or not text.strip():
            return _text(text)
        return f"<mark>{_text(text.rstrip())}</mark>{_text(text[len(text.rstrip()) :])}"

    return (
        "".join(html(a[start:end], change) for change, start, end, _, _ in steps),
        "".join(html(b[start:end], change) for change, _, _, start, end in steps),
    )


def _table(
    style: str, header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = ""
) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{name}</th>" for name in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    title = caption and f"<caption>{caption}</caption>"
    return f'<table class="{style}">{title}<tr>{head}</tr>{body}</table>'


def _text(users: str) -> str:
    return escape(safe(users))
