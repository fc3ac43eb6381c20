"""Values that a file does not hold, since they are in its path: `day=2026-01-31/part-0.parquet`."""

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

import msgspec

from eventgate.fields import Field
from eventgate.formats.files.held_names import held_names
from eventgate.formats.files.splits import InputFile, Partitions
from eventgate.formats.payloads.column_names import Match, match_columns
from eventgate.support import locations
from eventgate.support.errors import InvalidInput

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_values(location: str) -> Partitions:
    path = os.fsencode(posixpath.dirname(locations.absolute(location))).decode(errors="replace")
    pairs = dict.fromkeys(re.findall(r"/([^/=]+)=([^/]*)", path))
    return tuple((unquote(name), None if value == _NULL else unquote(value)) for name, value in pairs)


def optional_if_in_folder(fields: Sequence[Field], location: str) -> list[Field]:
    found = match_columns(fields, [name for name, _ in folder_values(location)])
    return [
        replace(field, spec=msgspec.structs.replace(field.spec, required=False))
        if _has_a_folder(field, found)
        else field
        for field in fields
    ]


def partitions_for(file: InputFile, location: str, fields: Sequence[Field], listed: Sequence[str]) -> Partitions:
    """Those of the fields that are `listed`, and of the required ones that the file lacks."""
    values = folder_values(location)
    folders = match_columns(fields, [name for name, _ in values])
    offered = [one for one in fields if _has_a_folder(one, folders)]
    required = [one for one in offered if one.spec.required and one.name not in listed]
    held = match_columns(fields, held_names(file) if required else ())
    used = [one for one in offered if one.name in listed or (one in required and not held.has(one))]
    if twice := [one.name for one in used if one.name in folders.ambiguous]:
        raise InvalidInput(f"{location}: more than one folder in its path gives {twice[0]}; rename all but one")
    positions = {folders.positions.get(place.name) for one in used for place in one.places}
    return tuple(pair for position, pair in enumerate(values) if position in positions)


def _has_a_folder(field: Field, folders: Match) -> bool:
    return field.is_scalar and (folders.has(field) or field.name in folders.ambiguous)


def with_partitions(file: InputFile, partitions: Partitions) -> InputFile:
    key = file_id(file.hash, partitions)
    splits = tuple(replace(split, file_hash=key, partitions=partitions) for split in file.splits)
    return replace(file, hash=key, splits=splits, partitions=partitions)


def file_id(sha256: str, partitions: Partitions) -> str:
    """Two days' files may have the same bytes, and are other records."""
    if not partitions:
        return sha256
    return hashlib.sha256(json.dumps([sha256, dict(partitions)], sort_keys=True).encode()).hexdigest()
