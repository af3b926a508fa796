"""A line chart of two series, as inline SVG. It is given numbers and our own words only."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from math import ceil
from typing import NamedTuple

_WIDTH, _HEIGHT = 600, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 580, 16, 350
_LABEL_WIDTH, _LABEL_HEIGHT = 44, 15


class Dot(NamedTuple):
    x: float
    y: float
    label: str
    current: bool = False


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float]


def count_axis(title: str, most: int) -> Axis:
    """From zero, in at most five round steps."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= most)
    return Axis(title, range(0, max(1, ceil(most / step)) * step + 1, step))


def chart(x_axis: Axis, y_axis: Axis, series: dict[str, Sequence[Dot]]) -> str:
    """A series' name is its CSS class. Dots past the right edge are cut off."""
    x, y = _scale(x_axis, _LEFT, _RIGHT), _scale(y_axis, _BOTTOM, _TOP)
    parts = [*_axes(x_axis, y_axis, x, y)]
    labelled: list[Dot] = []
    for name, dots in series.items():
        placed = [dot._replace(x=x(dot.x), y=y(dot.y)) for dot in dots]
        line = " ".join(f"{dot.x},{dot.y}" for dot in placed)
        parts += [f'<g class="{name}"><polyline points="{line}" clip-path="url(#plot)"/>']
        for dot in sorted(placed, key=lambda dot: not dot.current):
            if dot.x <= _RIGHT and dot.y >= _TOP:
                parts += _mark(dot, labelled)
        parts += ["</g>"]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{y_axis.title} against '
        f'{x_axis.title.lower()}. The tables give the same figures."><clipPath id="plot">'
        f'<rect y="{_TOP - 2}" width="{_RIGHT}" height="{_HEIGHT}"/></clipPath>'
        f"{''.join(parts)}</svg>"
    )


def _scale(axis: Axis, start: float, end: float) -> Callable[[float], float]:
    low, high = axis.ticks[0], axis.ticks[-1]
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _axes(
    x_axis: Axis, y_axis: Axis, x: Callable[[float], float], y: Callable[[float], float]
) -> Iterator[str]:
    for tick in x_axis.ticks:
        yield f'<path class="grid" d="M{x(tick)} {_TOP}V{_BOTTOM}"/>'
        yield f'<text x="{x(tick)}" y="{_BOTTOM + 19}" text-anchor="middle">{tick:,}</text>'
    for tick in y_axis.ticks:
        yield f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>'
        yield f'<text x="{_LEFT - 9}" y="{y(tick) + 4}" text-anchor="end">{tick:,}</text>'
    middle_x, middle_y = (_LEFT + _RIGHT) // 2, (_TOP + _BOTTOM) // 2
    yield f'<text x="{middle_x}" y="{_HEIGHT - 8}" text-anchor="middle">{x_axis.title}</text>'
    turned = f'transform="translate(13 {middle_y}) rotate(-90)"'
    yield f'<text {turned} text-anchor="middle">{y_axis.title}</text>'


def _mark(dot: Dot, labelled: list[Dot]) -> Iterator[str]:
    """A label is left out where it would cover another."""
    style = 'r="6.5" class="current"' if dot.current else 'r="3.5"'
    yield f'<circle cx="{dot.x}" cy="{dot.y}" {style}/>'
    label = dot._replace(
        x=round(min(dot.x + 9, _WIDTH - _LABEL_WIDTH + 8), 1),
        y=round(min(dot.y + 12, _BOTTOM - 4), 1),
    )
    if dot.label and all(
        abs(label.x - other.x) > _LABEL_WIDTH or abs(label.y - other.y) > _LABEL_HEIGHT
        for other in labelled
    ):
        labelled.append(label)
        yield f'<text x="{label.x}" y="{label.y}">{label.label}</text>'
