"""What one of `doctor`'s checks has found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "attention", "unknown"]
    detail: str
