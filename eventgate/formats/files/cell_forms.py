"""Whether a row of a table is like those below it, or holds names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

NULL_MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "nan", "-", "\\N"})
Form = Literal["number", "flag", "code", "word"]
_NUMBER = re.compile(r"[\W_]*\d(?:[\W\d_]|(?<=\d)[eT](?=[\d+-]))*(?:Z|UTC|[AP]M)?")


class Votes(NamedTuple):
    """Numbers of columns."""

    names: int
    """With a word above numbers, dates or codes."""
    numbers: int
    """With a number or a date above others."""
    alike: int
    """With other signs of data: a code above codes, or a value that comes again."""

    @property
    def for_data(self) -> bool:
        return not self.names and bool(self.numbers or self.alike)


def form_of(cell: str | None) -> Form | None:
    """A `number` may be a date or a time. None is an empty cell."""
    text = (cell or "").strip()[:100]
    if not text or text in NULL_MARKERS:
        return None
    if text.lower() in ("true", "false"):
        return "flag"
    return "number" if _NUMBER.fullmatch(text) else "code" if re.search(r"[\d@]", text) else "word"


def usual_form(cells: Sequence[str | None]) -> Form | None:
    counted = Counter(filter(None, map(form_of, cells)))
    return counted.most_common(1)[0][0] if counted else None


def votes(row: Sequence[str | None], below: Sequence[Sequence[str | None]]) -> Votes:
    names = numbers = alike = 0
    others = [one for one in below[:100] if list(one) != list(row)]
    for position, cell in enumerate(row):
        column = [one[position] for one in others if position < len(one)]
        form, usual = form_of(cell), usual_form(column)
        if form == "number" and usual in ("number", None):
            numbers += 1
        elif form and (cell in column or form == usual != "word"):
            alike += 1
        elif (form == "word" and usual not in ("word", None)) or (form == "code" and usual in ("number", "flag")):
            names += 1
    return Votes(names, numbers, alike)
