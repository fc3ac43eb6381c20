"""The structure of JSON text that is too large to parse whole."""

from typing import Any

import numpy as np

from eventgate.formats.files.lines import Offsets

SPACE = b" \t\r\n"
_MARKS = np.zeros(256, bool)
_MARKS[list(b'[]{},"')] = True


class Scanner:
    """Finds the brackets and commas outside strings, block after block."""

    def __init__(self) -> None:
        self.in_string = self._escaped = False
        self.depth = self.lists = 0

    def scan(self, block: bytes) -> tuple[Offsets, Any, Offsets, Offsets]:
        """Their places and bytes and, after each, how many brackets of any kind and how many lists are open."""
        plain = b"_" + block[1:] if self._escaped else block
        plain = plain.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._escaped = plain.endswith(b"\\")
        data = np.frombuffer(plain, np.uint8)
        places = np.flatnonzero(_MARKS[data])
        quotes = data[places] == ord('"')
        inside = np.logical_xor.accumulate(quotes) ^ self.in_string
        self.in_string = bool(inside[-1]) if len(inside) else self.in_string
        places = places[~inside & ~quotes]
        marks = data[places]
        square = (marks == ord("[")).astype(np.int8) - (marks == ord("]"))
        curly = (marks == ord("{")).astype(np.int8) - (marks == ord("}"))
        depth, lists = self.depth + np.cumsum(square + curly), self.lists + np.cumsum(square)
        if len(places):
            self.depth, self.lists = int(depth[-1]), int(lists[-1])
        return places, marks, depth, lists
