"""The names that a file has values under."""

from collections.abc import Iterator
from typing import Any

from eventgate.formats.files.reading import read_payloads
from eventgate.formats.files.splits import InputFile
from eventgate.formats.payloads.binary.decoders import avro_decoder
from eventgate.formats.payloads.json_payload import read_payload

_NAMING_RECORDS = 200


def held_names(file: InputFile) -> list[str]:
    """Dotted if nested. In JSON, those of the first records."""
    if file.csv or not file.splits:
        return list(file.csv.header) if file.csv else []
    payloads, _, settings = read_payloads(file.splits[0])
    if settings and "kind" in settings:
        return list(_keys(settings["columns"])) if "columns" in settings else _avro_names(settings["schema"])
    rows = map(read_payload, payloads[:_NAMING_RECORDS].to_pylist())
    return list(dict.fromkeys(key for row in rows for key in _keys(row)))


def _avro_names(schema: str) -> list[str]:
    top = avro_decoder(schema).layout.members
    return [*top, *(f"{name}.{member}" for name, layout in top.items() for member in layout.members)]


def _keys(value: Any, prefix: str = "") -> Iterator[str]:
    for one in value if isinstance(value, list) else [value]:
        for key, member in one.items() if isinstance(one, dict) else ():
            yield prefix + key
            yield from _keys(member, f"{prefix}{key}.")
