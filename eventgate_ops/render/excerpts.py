"""Long values cut short in such a way that values which differ still look different."""

import bisect
import itertools
from collections.abc import Sequence


def excerpts(texts: Sequence[str | None], length: int) -> list[str | None]:
    """Each text whole if it is short, and otherwise about `length` characters around each place where two part."""
    distinct = sorted({text for text in texts if text is not None})
    forks = sorted(set(itertools.starmap(_fork, itertools.pairwise(distinct)))) or [0]
    spans: list[tuple[int, int]] = []
    for fork in forks:
        start = max(0, fork - length // 2)
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, start + length))
    return [None if text is None else _quoted(text if len(text) <= length else _parts(text, spans)) for text in texts]


def _fork(one: str, other: str) -> int:
    """How many characters they have in common at the start."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect.bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _parts(text: str, spans: list[tuple[int, int]]) -> str:
    within = [(start, end) for start, end in spans if start < len(text)]
    middle = "…".join(text[start:end] for start, end in within)
    return "…" * bool(within[0][0]) + middle + "…" * (within[-1][1] < len(text))


def _quoted(text: str) -> str:
    """Nobody sees empty text, or a space at an end."""
    return text if text and text == text.strip(" ") else f'"{text}"'
