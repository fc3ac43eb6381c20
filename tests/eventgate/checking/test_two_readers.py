"""The native reader against its definition in Python."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from eventgate.checking.checks import check, reasons_of
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.reading import field_texts, read_cells
from eventgate.formats.records import make_records
from eventgate.loading import parse_contract
from eventgate.support import native
from eventgate.support.hashes import crc32_of_each, sha256_of_each, xxh3_of_each
from tests.eventgate.checking import made_up

pytestmark = pytest.mark.skipif(not native.reader, reason="the native reader is not built; install Rust")


def plain(cells):
    """Cells as lists. A mask that is left out is one without a mark."""
    if isinstance(cells, Cells):
        faults = {fault: rows.tolist() for fault, rows in cells.faults.items()}
        return faults, cells.extra, {name: plain(cell) for name, cell in cells.by_name.items()}
    marks = [[] if rows is None else np.flatnonzero(rows).tolist() for rows in (cells.absent, cells.wrong)]
    elements = cells.elements and (cells.offsets.tolist(), plain(cells.elements))
    return cells.text.to_pylist(), marks, elements if elements and any(elements[0]) else None


def read(contract, records):
    checked = check(contract, records).sort_by("record_id")
    checked.validate(full=True)
    ids = checked["event_id"].combine_chunks().drop_null()
    return {name: checked[name].to_pylist() for name in checked.column_names} | {
        "cells": [plain(cells) for _, _, cells in read_cells(contract, records)],
        "routing": [field_texts(field, records["payload"].to_pylist()) for field in contract.identity],
        "hashes": (crc32_of_each(ids).tolist(), xxh3_of_each(ids), sha256_of_each(ids)),
    }


def reasons_by_both(contract, payloads):
    """Fails unless the readers agree on everything. Gives each payload's reason codes."""
    records = make_records([f"{row:04d}" for row in range(len(payloads))], payloads)
    found = read(contract, records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "reader", None)
        for name, defined in read(contract, records).items():
            assert found[name] == defined, f"{name} differs under\n{contract.text}"
    sets = (int.from_bytes(faults or b"", "little") for faults in found["faults"])
    return [[reason.code for reason in reasons_of(contract, bits)] for bits in sets]


def test_the_readers_agree_on_made_up_contracts_and_damaged_payloads():
    seen = Counter()
    for seed in range(150):
        random = Random(seed)
        contract = made_up.contract(random, shared=seed >= 120)
        payloads = [made_up.Payloads(random, slips).make(contract) for slips in [0, 0.02, 0.05, 0.25] * 25]
        for codes in reasons_by_both(contract, payloads):
            seen.update({code.rpartition("-")[2] for code in codes} or ["valid"])
    assert seen["valid"] > 3000
    assert all(seen[kind] > 50 for kind in ("syntax", "shape", "fields", "missing", "format", "value")), seen


def nested(depth, innermost=""):
    return "[" * depth + innermost + "]" * depth


MANY_KEYS = ",".join(f'"k{number}":0' for number in range(100))
LIMITS = [
    (nested(63), []),
    (nested(64), ["payload-size"]),
    (nested(100, "?"), ["payload-syntax"]),
    (nested(199, "1") + "?", ["payload-syntax"]),
    (nested(200) + "?", ["payload-syntax"]),
    (nested(200, "1") + "?", ["payload-size"]),
    ("[" * 100_000, ["payload-size"]),
    ('{"a":1,"a":' + nested(300) + "}", ["payload-syntax"]),
    ('{"a":' + nested(300) + ',"a":1}', ["payload-size"]),
    ('{"a":1,"\\u0061":1}', ["payload-syntax"]),
    ("{" + MANY_KEYS + "}", []),
    ("{" + MANY_KEYS + ',"k7":0}', ["payload-syntax"]),
    ("9" * 4299, []),
    ("9" * 4301, ["payload-syntax"]),
    ("0." + "9" * 5000, []),
]


@pytest.mark.parametrize("key", ["free", "unknown"])
def test_the_readers_agree_at_the_limits_of_json(key):
    fields = "{id: {type: string}, free: {type: json, required: false}}"
    contract = parse_contract(f"name: t\nversion: 1\nidentity: id\nunknown_fields: keep\nfields: {fields}")
    payloads = [f'{{"id":"a","{key}":{value}}}'.encode() for value, _ in LIMITS]
    assert reasons_by_both(contract, payloads) == [codes for _, codes in LIMITS]


def test_a_slice_of_a_batch_is_read_as_its_own_rows():
    contract = made_up.contract(random := Random(1))
    payloads = [made_up.Payloads(random, 0.02).make(contract) for _ in range(20)]
    records = make_records(list(map(str, range(20))), payloads)
    assert check(contract, records[7:]).to_pylist() == check(contract, records).to_pylist()[7:]
