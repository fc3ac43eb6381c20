"""Chooses the quote and the escape of a CSV file, by trying each way on an excerpt of it."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import Sample, sample_file
from eventgate.formats.files.content import BLOCK, open_content, scratch_file
from eventgate.formats.files.lines import first_lines
from eventgate.support import locations

_FIRST_LINES, _LATER_LINES = 8000, 1000
_MARKS = [re.compile(rb'"(?<![^,;\t|\r\n]")'), re.compile(rb"\\(?!N)")]
"""A quote that begins a cell, and a backslash that may be an escape."""


class Chosen(NamedTuple):
    files: FilesSpec
    doubts: list[str]


@dataclass(frozen=True)
class _Reading:
    files: FilesSpec
    header: tuple[str, ...]
    rows: dict[int, list[str | None]]
    """By line."""
    lost: int
    """The records that it cannot read, and the lines that it takes for titles."""

    @classmethod
    def of(cls, files: FilesSpec, sample: Sample) -> "_Reading":
        rows = {line: list(row.values()) for line, row in sample.by_line.items()}
        return cls(files, sample.header, rows, len(sample.records) - len(rows) + sample.title_lines)

    def differs_from(self, other: "_Reading") -> int:
        """In how many of the rows that both can read."""
        return sum(row != other.rows.get(line, row) for line, row in self.rows.items())

    def names_are_in(self, quote: str) -> bool:
        return _any_in(quote, self.header)

    def cells_are_in(self, quote: str) -> bool:
        return any(_any_in(quote, row) for row in self.rows.values())


def _any_in(quote: str, cells: Sequence[str | None]) -> bool:
    return any(cell and len(cell) > 1 and cell[0] == cell[-1] == quote for cell in cells)


def choose_dialect(location: str, files: FilesSpec, sample: Sample, scratch: str) -> Chosen:
    """Another way than the usual one has to read more rows. Where two read all, and differently, that is a doubt."""
    assert sample.file.csv
    head, text = _excerpt(location, files, sample.file.csv.newline, scratch)

    def read(**keys: str) -> _Reading:
        tried = replace(files, **keys)
        whole = sample_file(head, replace(tried, encoding="utf-8"), scratch=scratch, rows=sys.maxsize)
        return _Reading.of(tried, whole)

    escapes: list[dict[str, str]] = [{}, {"escape": "\\"}] if re.search(r"\\(?!N)", text) else [{}]
    quotes = ['"']
    if re.search(r"(?m)(^|[,;\t|])'", text):
        quotes.append("'")
    if '"' in text:
        quotes.append("none")
    if len(escapes) == len(quotes) == 1:
        return Chosen(files, [])
    readings = [read(quote=quote, **escape) for quote in quotes for escape in escapes]
    usual, is_tsv = readings[0], sample.file.csv.dialect.delimiter == "\t"

    def rank(one: _Reading) -> tuple[bool, int, bool, int]:
        # One stray quote in a file that quotes many cells is a bad row.
        gained = len(one.rows) - len(usual.rows)
        is_rash = one.files.quote == "none" and (one.names_are_in('"') or one.differs_from(usual) > 3 * gained)
        return is_rash, one.lost, one.names_are_in("'"), -len(one.rows) if is_tsv else 0

    best = min(readings, key=rank)
    rivals = [
        one for one in readings if one is not best and (one.differs_from(best) or one.rows.keys() != best.rows.keys())
    ]
    return Chosen(best.files, list(dict.fromkeys(filter(None, (_doubt(best, one, text, is_tsv) for one in rivals)))))


def _doubt(best: _Reading, rival: _Reading, text: str, is_tsv: bool) -> str | None:
    chosen, other = best.files, rival.files
    if chosen.quote == "none" and other.quote == '"' and rival.differs_from(best):
        return "quotes are taken for text, so a cell that is in quotes keeps them; if it should not, remove files.quote"
    if chosen.escape and chosen.quote == '"' and _may_escape_only_in_quotes(text):
        return (
            "files.escape also makes one backslash of two outside quotes; if that is wrong, export all text in quotes"
        )
    if rival.lost > best.lost:
        return None
    if other.escape and not chosen.escape and other.quote == chosen.quote and _all_could_be_escapes(text):
        return "every backslash could be an escape, and is kept as text; if it is one, set `files.escape: \\`"
    if other.quote == "'" != chosen.quote and best.cells_are_in("'"):
        return 'some cells are in single quotes, which are kept as text; if they should not be, set `files.quote: "\'"`'
    if other.quote == "none" != chosen.quote and other.escape == chosen.escape:
        # A writer that quotes does so for all text, or where it has to.
        needless = is_tsv and re.search(r'(?m)(^|\t)"\w[\w ]*"(\t|\r?$)', text) and not rival.names_are_in('"')
        if needless or len(rival.rows) > len(best.rows):
            return "quotes are taken to enclose cells; if they are plain text, set `files.quote: none`"
    return None


def _may_escape_only_in_quotes(text: str) -> bool:
    """A writer that escapes outside quotes too leaves an escaped quote or delimiter there."""
    outside = re.sub(r'(?s)(?<![^,;\t|\n])"(?:[^"\\]|\\.)*"', "", text)
    return "\\\\" in outside and not re.search(r'\\[",;\t|\r\n]', outside.replace("\\\\", ""))


def _all_could_be_escapes(text: str) -> bool:
    return "\\" not in re.sub(r"""\\[\\"',;\t|\r\nN]""", "", text)


def _excerpt(location: str, files: FilesSpec, newline: bytes, scratch: str) -> tuple[str, str]:
    """A copy in UTF-8, and its text: the first lines, and some from the first of each mark that those lack."""
    with open_content(location, files.encoding, scratch) as content:

        def take(count: int) -> bytes:
            lines = bytes(first_lines(content.peek_lines(BLOCK, newline), newline, count)[0])
            content.skip(len(lines))
            return lines

        excerpt = take(_FIRST_LINES)
        while (unseen := [mark for mark in _MARKS if not mark.search(excerpt)]) and content.peek(1):
            block = bytes(content.peek_lines(BLOCK, newline))
            if places := [found.start() for mark in unseen if (found := mark.search(block))]:
                content.skip(block.rfind(newline, 0, min(places)) + 1)
                excerpt += take(_LATER_LINES)
            else:
                content.skip(len(block))
    text, head = excerpt.decode(errors="replace"), scratch_file(scratch) + ".csv"
    with locations.open_write(head) as file:
        file.write(text.encode())
    return head, text
