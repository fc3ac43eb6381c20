"""Looks for texts in raw bytes, however a producer has encoded or escaped them."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.store import Catalog
from eventgate.support.arrays import Mask, flat, mask, nulls
from eventgate_ops.resolve.shortlist import Shortlist

_PER_PATTERN, _FEW_PATTERNS = 200, 4
_ESCAPES = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_NESTINGS = 4
"""JSON in a JSON string is escaped once more."""


class TextSearch:
    """A number is not found inside a longer one. With `as_words`, neither is a word, and URL escapes count too."""

    def __init__(self, catalog: Catalog, values: Collection[str], *, any_case: bool, as_words: bool = False) -> None:
        specs = [version.contract.spec for version in catalog.versions]
        self._encodings = {"utf-8", "utf-16-le", "cp1252", *(spec.files.encoding for spec in specs)}
        self._any_case, self._as_words = any_case, as_words
        # Spellings share their boundaries, or RE2 would follow each of them from every byte.
        between: dict[tuple[str, str], set[str]] = defaultdict(set)
        written: set[bytes] = set()
        for value in values:
            for text, encoding in self._spelt(value):
                between[self._boundaries(value)].add(self._pattern(text, encoding))
                written.update(_encoded(one, encoding) for one in (text, text.lower(), text.upper()))
            for data in _on_wire(value) if any(spec.payload for spec in specs) else ():
                between["", ""].add(_exactly(data))
                written.add(data)
        self._patterns = [
            f"{before}(?:{'|'.join(ordered[at : at + _PER_PATTERN])}){after}"
            for (before, after), spellings in between.items()
            for ordered in [sorted(spellings)]
            for at in range(0, len(ordered), _PER_PATTERN)
        ]
        self._shortlist = Shortlist(written) if len(self._patterns) > _FEW_PATTERNS else None
        self._telling_escape = _escapes_of("".join(values))

    def finds(self, column: pa.Array | pa.ChunkedArray) -> Mask:
        data = flat(column).cast(pa.binary())
        found, rows = self._as_it_is(data), np.arange(len(data))
        for _ in range(_NESTINGS):
            escaped = mask(pc.match_substring_regex(data, self._telling_escape, ignore_case=True)) & ~found[rows]
            if not escaped.any():
                break
            data, rows = pa.array(map(_unescaped, data.filter(escaped).to_pylist()), pa.binary()), rows[escaped]
            found[rows] = self._as_it_is(data)
        return found

    def _as_it_is(self, data: pa.Array) -> Mask:
        found = self._shortlist.may_hold(data) if self._shortlist else ~nulls(data)
        if found.any():
            likely = data if found.all() else data.filter(found)
            hits = (pc.match_substring_regex(likely, pattern, ignore_case=self._any_case) for pattern in self._patterns)
            found[found.copy()] = np.logical_or.reduce(list(map(mask, hits)))
        return found

    def _spelt(self, value: str) -> Iterator[tuple[str, str]]:
        """Texts that stand for the value, each with every encoding that has its letters."""
        texts = {value, value.replace('"', '""')}
        if self._as_words:
            texts |= {quote(value, safe=""), *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))}
        for text in texts:
            for encoding in self._encodings:
                with suppress(UnicodeError):
                    text.encode(encoding)
                    yield text, encoding

    def _boundaries(self, value: str) -> tuple[str, str]:
        first, last = self._continuing(value[0]), self._continuing(value[-1])
        escape = r"\\[bfnrt]|\\u[0-9A-Fa-f]{4}" + "|%[0-9A-Fa-f]{2}" * self._as_words
        return first and f"(?:^|[^{first}]|{escape})", last and f"(?:$|[^{last}])"

    def _continuing(self, character: str) -> str:
        """What would make a value that starts or ends with this a part of a longer one."""
        if self._as_words and character.isalpha():
            return "0-9A-Za-z"
        return "0-9" if character.isdigit() else ""

    def _pattern(self, text: str, encoding: str) -> str:
        """In bytes, RE2 knows the other case of ASCII letters only."""
        if text.isascii() or not self._any_case:
            return _exactly(_encoded(text, encoding))
        letters = ({one} if one.isascii() else {one, one.lower(), one.upper()} for one in text)
        choices = (sorted(_exactly(_encoded(one, encoding)) for one in cases) for cases in letters)
        return "".join(f"(?:{'|'.join(choice)})" for choice in choices)


def _encoded(text: str, encoding: str) -> bytes:
    """Without the byte order mark that some encodings start with."""
    return text.encode(encoding, "replace").removeprefix("".encode(encoding))


def _escapes_of(text: str) -> str:
    """A pattern for the escapes that could hide a letter of the text. Unescaping every row would be slow."""
    spellings = (text, text.lower(), text.upper())
    letters = {*"".join(unicodedata.normalize(form, one) for one in spellings for form in ("NFC", "NFD")), *text}
    # The first half of a surrogate pair will do, and the backslash of an inner escape may be escaped itself.
    codes = {"u" + letter.encode("utf-16-be")[:2].hex() for letter in letters} | {"u005c", "\0"}
    codes |= {short for short, letter in zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True) if letter in letters}
    return rf"\\(?:{'|'.join(_exactly(code.encode()) for code in sorted(codes))})"


def _unescaped(data: bytes) -> bytes:
    """It need not be whole JSON. Escapes are ASCII, so in UTF-16 they show once the zero bytes are gone."""
    data = data.replace(b"\0", b"") if b"\\\0" in data else data
    return _ESCAPES.sub(lambda run: json.loads(b'"%s"' % run[0]).encode(errors="replace"), data)


def _on_wire(value: str) -> Iterator[bytes]:
    """As in Protobuf and Avro, which doubles each number. One of under four bytes would be found anywhere."""
    data = value.encode()
    for factor in (1, 2):
        yield _varint(factor * len(data)) + data
        if re.fullmatch("[0-9]{1,19}", value) and len(number := _varint(factor * int(value))) >= 4:
            yield number


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _exactly(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)
