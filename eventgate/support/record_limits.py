"""A most that is written as a number of records, `10`, or as a share of them, `2%`."""

import re
from dataclasses import dataclass
from fractions import Fraction

from eventgate.support.errors import InvalidInput


@dataclass(frozen=True)
class RecordLimit:
    text: str
    amount: Fraction
    is_share: bool

    @classmethod
    def parse(cls, text: str, name: str = "it") -> "RecordLimit":
        match = re.fullmatch(r"([0-9]{1,15})|([0-9]{1,3}(?:\.[0-9]{1,9})?) ?%", text)
        if not match:
            raise InvalidInput(f"{name} takes a number of records, such as 10, or a share, such as 2%")
        return cls(text, Fraction(match[1] or match[2]), is_share=not match[1])

    def allows(self, records: int, of: int) -> bool:
        return records <= (self.amount * of / 100 if self.is_share else self.amount)
