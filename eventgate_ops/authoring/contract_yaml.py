"""Writes a draft's YAML, with comments. Names come from the user's file, so all but the plainest are quoted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import yaml

Keys = dict[str, Any]
"""A contract or a part of one, such as a field, as it is written."""
Place = tuple[str, ...]
"""The keys that lead to a part of a contract. The empty place is the top of the file."""

MAX_BYTES = 1 << 20
"""A longer contract cannot be loaded from a file."""
_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off|y|n)\Z)[^\W\d][\w./-]*", re.IGNORECASE)
_MAX_COMMENT = 500


def contract_yaml(contract: Keys, comments: Mapping[Place, Sequence[str]]) -> str:
    """One line for each field, below the comments on its place."""
    lines = [*map(_comment, comments.get((), ())), *_entries(contract, (), comments, are_names=False)]
    return "\n".join(lines) + "\n"


def _entries(entries: Keys, parent: Place, comments: Mapping[Place, Sequence[str]], are_names: bool) -> Iterator[str]:
    indent = "  " * len(parent)
    for key, value in entries.items():
        place = (*parent, key)
        yield from (indent + _comment(text) for text in comments.get(place, ()))
        holds_names = not are_names and key in ("fields", "cases")
        if isinstance(value, dict) and value and (holds_names or value.get("fields") or value.get("cases")):
            yield f"{indent}{flow(key)}:"
            yield from _entries(value, place, comments, holds_names)
        else:
            yield f"{indent}{flow(key)}: {flow(value)}"


def _comment(text: str) -> str:
    return "# " + "".join(filter(str.isprintable, re.sub(r"[^\S ]+", " ", text).strip()))[:_MAX_COMMENT]


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:
        return format(value, "f")
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value):
        return value
    printable = value.isprintable()
    style = '"' if "'" in value or not printable else "'"
    return yaml.safe_dump(value, default_style=style, allow_unicode=printable, width=1 << 30).strip()
