"""Looks for texts in raw bytes, however a producer has encoded or escaped them."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.store import Catalog
from eventgate.support.arrays import Mask, flat, mask

_PER_PATTERN = 300
_ESCAPES = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_NESTINGS = 4
"""JSON in a JSON string is escaped once more."""


class TextSearch:
    """A number is not found inside a longer one. With `as_words`, neither is a word, and URL escapes count too."""

    def __init__(self, catalog: Catalog, values: Collection[str], *, any_case: bool, as_words: bool = False) -> None:
        specs = [version.contract.spec for version in catalog.versions]
        self._encodings = {"utf-8", "utf-16-le", "cp1252", *(spec.files.encoding for spec in specs)}
        self._any_case, self._as_words = any_case, as_words
        spellings = {spelt for value in values for spelt in self._spelt(value)}
        if any(spec.payload for spec in specs):
            spellings |= {spelt for value in values for spelt in _on_wire(value)}
        ordered = sorted(spellings)
        self._patterns = ["|".join(ordered[at : at + _PER_PATTERN]) for at in range(0, len(ordered), _PER_PATTERN)]

    def finds(self, column: pa.Array | pa.ChunkedArray) -> Mask:
        data = flat(column).cast(pa.binary())
        found, rows = self._as_it_is(data), np.arange(len(data))
        for _ in range(_NESTINGS):
            escaped = mask(pc.match_substring(data, "\\")) & ~found[rows]
            if not escaped.any():
                break
            data, rows = pa.array(map(_unescaped, data.filter(escaped).to_pylist()), pa.binary()), rows[escaped]
            found[rows] = self._as_it_is(data)
        return found

    def _as_it_is(self, data: pa.Array) -> Mask:
        hits = (pc.match_substring_regex(data, pattern, ignore_case=self._any_case) for pattern in self._patterns)
        return np.logical_or.reduce([mask(found) for found in hits])

    def _spelt(self, value: str) -> Iterator[str]:
        texts = {value, value.replace('"', '""')}
        if self._as_words:
            texts |= {quote(value, safe=""), *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))}
        first, last = self._continuing(value[0]), self._continuing(value[-1])
        before = first and f"(?:^|[^{first}]{'|%[0-9A-Fa-f]{2}' * self._as_words})"
        after = last and f"(?:$|[^{last}])"
        for text in texts:
            for encoding in self._encodings:
                with suppress(UnicodeError):
                    yield before + self._encoded(text, encoding) + after

    def _continuing(self, character: str) -> str:
        """What would make a value that starts or ends with this a part of a longer one."""
        if self._as_words and character.isalpha():
            return "0-9A-Za-z"
        return "0-9" if character.isdigit() else ""

    def _encoded(self, text: str, encoding: str) -> str:
        """In bytes, RE2 knows the other case of ASCII letters only."""
        mark = len("".encode(encoding))  # some encodings start every text with a byte order mark
        if text.isascii() or not self._any_case:
            return _exactly(text.encode(encoding)[mark:])
        text.encode(encoding)  # raises if the encoding lacks a letter
        letters = ({one, one.lower(), one.upper()} for one in text)
        choices = (sorted(_exactly(one.encode(encoding, "replace")[mark:]) for one in cases) for cases in letters)
        return "".join(f"(?:{'|'.join(choice)})" for choice in choices)


def _unescaped(data: bytes) -> bytes:
    """It need not be whole JSON. Escapes are ASCII, so in UTF-16 they show once the zero bytes are gone."""
    data = data.replace(b"\0", b"") if b"\\\0" in data else data
    return _ESCAPES.sub(lambda run: json.loads(b'"%s"' % run[0]).encode(errors="replace"), data)


def _on_wire(value: str) -> Iterator[str]:
    """As in Protobuf and Avro, which doubles each number. One of under four bytes would be found anywhere."""
    data = value.encode()
    for factor in (1, 2):
        yield _exactly(_varint(factor * len(data)) + data)
        if re.fullmatch("[0-9]{1,19}", value) and len(number := _varint(factor * int(value))) >= 4:
            yield _exactly(number)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _exactly(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)
