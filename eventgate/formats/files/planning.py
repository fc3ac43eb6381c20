"""From a file to its splits."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from eventgate.contract.model import Contract
from eventgate.contract.sizes import Capacity, capacity
from eventgate.contract.spec import FilesSpec
from eventgate.fields import Field, places_of
from eventgate.formats.files.content import BLOCK, MAX_RECORD, Content, open_content
from eventgate.formats.files.csv_header import read_header
from eventgate.formats.files.csv_rows import plan_csv
from eventgate.formats.files.documents import plan_document
from eventgate.formats.files.lines import plan_lines
from eventgate.formats.files.objects import are_objects, plan_objects
from eventgate.formats.files.partitions import optional_if_in_folder, partitions_for, with_partitions
from eventgate.formats.files.reading import read_payloads
from eventgate.formats.files.splits import JSON_KINDS, InputFile, Kind, Part, Split
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.support import locations
from eventgate.support.errors import InvalidInput
from eventgate.support.secret import read_secret

SPLIT_BYTES = 8 << 20
_GLANCE = 1 << 16
_TO_RENAME = "its objects are not one to a line, as JSON Lines has them; name it .json to have each read whole"
_OPEN_ARRAY = re.compile(rb"\[(\r?\n\s*\{|\{.*\},\r?\n)")
"""An array of objects over several lines, which is a document whatever the file is called."""


def plan_file(
    contract: Contract, location: str, *, scratch: str, split_bytes: int | None = None, envelope: bool = False
) -> InputFile:
    """Hash a file and cut it into splits, in bounded memory. A file that cannot be the contract's raises InvalidInput.

    What cannot be split where it lies is copied to `scratch`, a folder that all workers share and the caller removes.
    """
    fields = [field for field in contract.common if field.path]
    # Each case's records in a split are checked as a batch of their own, and small batches are dear.
    split_bytes = split_bytes or SPLIT_BYTES * min(1 + len(contract.cases) // 4, 4)
    limit = capacity(contract, min(split_bytes, MAX_RECORD))
    secret = read_secret(contract.secret)
    if envelope:
        file = plan_messages(location, scratch, limit)
    else:
        file = plan(location, contract.spec.files, fields, scratch, limit, contract.spec.max_bytes)
        refuse_messages(contract, file)
        file = with_folders(contract, file, location)
    keyed = secret.keyed(file.hash)
    return replace(file, hash=keyed, splits=tuple(replace(split, file_hash=keyed) for split in file.splits))


def with_folders(contract: Contract, file: InputFile, location: str) -> InputFile:
    listed = contract.spec.files.partitions
    fields = [field for field in contract.fields if field in contract.common or field.name in listed]
    return with_partitions(file, partitions_for(file, location, fields, listed))


def plan_messages(location: str, scratch: str, limit: Capacity) -> InputFile:
    file = plan(location, FilesSpec(), (), scratch, limit)
    if file.kind not in JSON_KINDS:
        raise InvalidInput(f"{location} is not JSON Lines of Pub/Sub messages; leave out --envelope")
    return replace(file, splits=tuple(replace(split, envelope=True) for split in file.splits))


def refuse_messages(contract: Contract, file: InputFile) -> None:
    """A file of Pub/Sub messages that is given as records, all of which would be rejected."""
    if not (contract.spec.payload and file.kind in JSON_KINDS and file.splits):
        return
    keys = {"messageId", "publishTime"}
    if {*keys, "message"} & {place.path[0] for place in places_of(contract.fields)}:
        return
    for first in map(read_payload, read_payloads(file.splits[0])[0][:1].to_pylist()):
        message = first.get("message", first) if isinstance(first, dict) else None
        if isinstance(message, dict) and keys <= message.keys():
            raise InvalidInput(f"{file.name} holds Pub/Sub messages; add --envelope pubsub")


def plan(
    location: str, files: FilesSpec, fields: Sequence[Field], scratch: str, limit: Capacity, max_bytes: int = 0
) -> InputFile:
    parts: Iterable[Part] = ()
    layout, rows_at, fields = None, None, optional_if_in_folder(fields, location)
    with open_content(location, files.encoding, scratch) as content:
        kind = _kind(content)
        advice = _TO_RENAME if kind == "lines" and are_objects(content.peek(_GLANCE)) else None
        if kind == "lines":
            parts = list(plan_lines(content, limit))
        elif kind == "objects":
            if files.records_at and files.records_at.partition(".")[0].encode() in content.peek(BLOCK):
                cause = "it holds several documents, and files.records_at reads one"
                raise InvalidInput(f"{location}: {cause}; save each in a file of its own")
            parts = list(plan_objects(content, limit))
        elif kind == "document":
            parts, rows_at = plan_document(content, files.records_at, fields, limit)
        elif kind == "csv":
            layout, line = read_header(content, files, fields, reach=max(SPLIT_BYTES, 2 * max_bytes))
            parts = list(plan_csv(content, layout, line, limit))
        elif kind == "avro":
            from eventgate.formats.files.avro_container import plan_container  # its library is slow to import

            parts = plan_container(content, fields, scratch, limit)
        for _ in content.blocks():  # the hash covers what no planner has read
            pass
    if kind == "parquet":
        from eventgate.formats.files.parquet import plan_parquet  # its library is slow to import

        parts = plan_parquet(content, fields, scratch, limit)
    name = os.fsencode(posixpath.basename(location)).decode(errors="replace")
    digest = content.sha256.hexdigest()
    shared = (part._replace(location=locations.absolute(part.location)) for part in parts)
    splits = tuple(Split(name, digest, kind, part, layout) for part in shared)
    path = locations.resolved(location)
    return InputFile(
        name, path, digest, content.size, splits, kind, layout, content.codec, advice=advice, rows_at=rows_at
    )


def _kind(content: Content) -> Kind:
    """By the name where that settles it, and otherwise by how the file begins."""
    suffix = posixpath.splitext(content.source.lower().removesuffix(".gz"))[1]
    if content.is_avro:
        return "avro"
    if suffix == ".avro":
        raise InvalidInput(f"{content.source} does not begin as an Avro container file does; export it again")
    if content.is_parquet or suffix == ".parquet":
        return "parquet"
    if suffix in (".csv", ".tsv"):
        return "csv"
    head = content.peek(BLOCK).lstrip()
    if head.startswith(b"{") and b"\n" not in head and re.search(rb"\}\r+\{", head):
        raise InvalidInput(f"{content.source}: its lines end in a bare carriage return; save it with LF or CRLF")
    if suffix in (".jsonl", ".ndjson") and not _OPEN_ARRAY.match(head):
        return "lines"
    if are_objects(head):
        return "objects"
    lines = [line for line in head.split(b"\n", 100)[:100] if line.strip()]
    whole = [isinstance(read_payload(line), dict) for line in lines]
    # The rows of a document end in commas, so of its lines only the last of a list can be a whole object.
    unlisted = sum(
        whole[index] and not line.lstrip().startswith((b"]", b"}", b",")) for index, line in enumerate(lines[1:])
    )
    if not lines or unlisted:
        return "lines"
    if head.startswith((b"{", b"[")):
        return "document"
    return "lines" if suffix == ".json" or any(whole) else "csv"
