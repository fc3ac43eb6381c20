"""Writes a draft's YAML. Names come from the user's file, so all but the plainest are quoted."""

import re
from typing import Any

import yaml

_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off|y|n)\Z)[^\W\d][\w./-]*", re.IGNORECASE)


def flow(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value):
        return value
    printable = value.isprintable()
    return yaml.safe_dump(
        value, default_style="'" if printable else '"', allow_unicode=printable, width=1 << 30
    ).strip()
