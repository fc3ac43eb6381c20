"""Lays out the verdicts over time, as stacked bars in the coordinates of an SVG image."""

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from eventgate_ops.inspection.traffic import Timeline

WIDTH, HEIGHT = 100, 170
"""In per cent and in pixels, so that the bars stretch with the page and the labels keep their size."""
# Rejections lie on the axis, where a small share is still easy to compare.
_STACK = ("rejected", "duplicates", "redelivered", "accepted")
_THINNEST, _LABELS = 1.5, 8


@dataclass(frozen=True)
class Bar:
    x: float
    start: datetime
    counts: dict[str, Any]
    parts: list[tuple[str, float, float]]
    """The verdict, the top and the height."""


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    slot: float
    step: timedelta
    levels: list[tuple[float, int]]
    labels: list[tuple[float, str]]
    width: int = WIDTH
    height: int = HEIGHT


def chart_of(traffic: Timeline) -> Chart:
    slot, step = WIDTH / len(traffic.starts), traffic.step
    tallest = max((sum(counts[name] for name in _STACK) for counts in traffic.counts.values()), default=0)
    level = next(size for power in itertools.count() for unit in (1, 2, 5) if (size := unit * 10**power) * 5 >= tallest)
    top = level * max(1, -(-tallest // level))
    bars = [
        Bar(round(position * slot, 3), start, counts, _stacked(counts, top))
        for position, start in enumerate(traffic.starts)
        if (counts := traffic.counts.get(start))
    ]
    every = next(n for n in (1, 2, 3, 4, 6, 12, 24) if len(traffic.starts) <= n * _LABELS)
    labels = [
        (round(position * slot, 3), _label(start, step))
        for position, start in enumerate(traffic.starts)
        if start.timestamp() // step.total_seconds() % every == 0
    ]
    levels = [(round(HEIGHT * (1 - count / top), 1), count) for count in range(0, top + 1, level)]
    return Chart(bars, round(slot, 3), step, levels, labels)


def _stacked(counts: dict[str, Any], top: int) -> list[tuple[str, float, float]]:
    parts, y = [], float(HEIGHT)
    for name in filter(counts.get, _STACK):
        height = max(_THINNEST, HEIGHT * counts[name] / top)
        y -= height
        parts.append((name, round(y, 1), round(height, 1)))
    return parts


def _label(start: datetime, step: timedelta) -> str:
    if step >= timedelta(days=7):
        return f"{start:%Y-%m-%d}"
    if not start.hour and not start.minute:
        return f"{start:%d %b}"
    return f"{start:%H:%M}" if step < timedelta(hours=1) else f"{start:%d %b %H:%M}"
