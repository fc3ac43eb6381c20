"""How the cells of a CSV row are written. This is the definition that Arrow's reader has to match.

A cell that begins with the quote ends at the next one that is not doubled. In any other cell a quote is text. The
escape makes text of a quote, a delimiter, a line break or itself. Before anything else it is text, so `\\N` stays.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eventgate.contract.spec import FilesSpec


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    """Empty if cells are never quoted."""
    escape: str = ""

    @classmethod
    def of(cls, files: FilesSpec, delimiter: str) -> "Dialect":
        escape = files.escape if files.escape != files.quote else None
        return cls(delimiter, "" if files.quote == "none" else files.quote, escape or "")

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Dialect":
        return cls(**{key: settings[key] for key in ("delimiter", "quote", "escape") if key in settings})

    @property
    def settings(self) -> dict[str, str]:
        """For `read_as`."""
        others = {} if self == Dialect(self.delimiter) else {"quote": self.quote, "escape": self.escape}
        return {"delimiter": self.delimiter} | others

    @cached_property
    def cell_pattern(self) -> str:
        """For Python's `re`, on text or once encoded on bytes. It never backtracks."""
        quote, escaped = re.escape(self.quote), f"|{re.escape(self.escape)}(?:{self._special})?+" * bool(self.escape)
        plain = f"(?:{_none_of(self.delimiter, self.escape, chr(13), chr(10))}++{escaped})*+"
        if not quote:
            return plain
        return f"{quote}(?:{_none_of(self.quote, self.escape)}++|{quote}{quote}{escaped})*+{quote}|(?!{quote}){plain}"

    def split(self, row: str) -> list[str] | None:
        """The cells, or None if the row is malformed."""
        cells, start = [], 0
        while found := self._cell.match(row, start):
            text, start = found[1], found.end()
            quoted = bool(self.quote) and text.startswith(self.quote)
            if self.escape:
                cells.append(self._escapes[quoted].sub(lambda pair: pair[0][1], text[1:-1] if quoted else text))
            else:
                cells.append(text[1:-1].replace(self.quote * 2, self.quote) if quoted else text)
            if not found[2]:
                return cells
        return None

    @property
    def _special(self) -> str:
        return "|".join(map(re.escape, filter(None, (self.quote, self.delimiter, self.escape, "\r", "\n"))))

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        return re.compile(rf"({self.cell_pattern})({re.escape(self.delimiter)}|\Z)")

    @cached_property
    def _escapes(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        """The pairs that stand for their second character: in a plain cell, and in a quoted one."""
        escaped = f"{re.escape(self.escape)}(?:{self._special})"
        return re.compile(escaped), re.compile(f"{escaped}|{re.escape(self.quote * 2)}")


def _none_of(*marks: str) -> str:
    """In bytes, a class cannot hold a character beyond ASCII."""
    if all(map(str.isascii, marks)):
        return f"[^{re.escape(''.join(marks))}]"
    return rf"(?:(?!{'|'.join(map(re.escape, filter(None, marks)))})[\s\S])"
