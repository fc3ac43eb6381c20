"""Avro container files."""

import gzip
import json
import zlib
from datetime import UTC, datetime
from random import Random

import pyarrow as pa
import pytest

from eventgate import InvalidInput, load_contract
from eventgate.checking.checks import check
from eventgate.formats.files import avro_codecs, avro_container, plan_file, read_split
from eventgate.formats.records import make_records
from tests.shipments import SCHEMA, as_avro, as_json, container, contract_file, shipment

EVENTS = [shipment(number) for number in range(40)]


@pytest.fixture
def contract(tmp_path):
    """A file brings its own schema, so the contract needs none."""
    return load_contract(contract_file(tmp_path, "json"))


@pytest.fixture
def read(tmp_path, contract):
    def records(data):
        (tmp_path / "in.avro").write_bytes(data)
        splits = plan_file(contract, str(tmp_path / "in.avro"), scratch=str(tmp_path), split_bytes=4000).splits
        return [read_split(contract, split, received_at=datetime.now(UTC)) for split in splits]

    return records


def by_hand(codec, count, block, schema=SCHEMA):
    """fastavro needs further libraries to write some codecs."""
    metadata = {"avro.schema": json.dumps(schema).encode(), "avro.codec": codec.encode()}
    header = b"Obj\x01" + as_avro(metadata, {"type": "map", "values": "bytes"}) + b"s" * 16
    return header + as_avro(count, "long") + as_avro(block, "bytes") + b"s" * 16


CHAIN = SCHEMA | {"fields": [*SCHEMA["fields"], {"name": "previous", "type": ["null", "Shipment"]}]}
BLOCK = b"".join(map(as_avro, EVENTS))
FILES = {codec: container(EVENTS, codec=codec, sync_interval=500) for codec in ("null", "deflate", "bzip2", "xz")} | {
    "snappy": by_hand("snappy", 40, pa.compress(BLOCK, "snappy", asbytes=True) + zlib.crc32(BLOCK).to_bytes(4)),
    "zstandard": by_hand("zstandard", 40, pa.compress(BLOCK, "zstd", asbytes=True)),
    "gzipped": gzip.compress(container(EVENTS)),
}


@pytest.mark.parametrize("codec", FILES)
def test_records_keep_their_bytes_and_have_the_fingerprints_of_json(read, contract, codec):
    parts = read(FILES[codec])
    records = pa.concat_tables(parts)
    assert len(parts) > 1 and records["line"].to_pylist() == list(range(1, 41))
    assert records["payload"].to_pylist() == list(map(as_avro, EVENTS))
    expected = check(contract, make_records(records["record_id"], list(map(as_json, EVENTS))))["fingerprint"]
    assert check(contract, records)["fingerprint"] == expected and not expected.null_count


@pytest.mark.parametrize("codec", FILES)
def test_a_damaged_file_is_refused_or_judged(read, contract, codec):
    random, whole, refused = Random(3), FILES[codec], 0
    with pytest.raises(InvalidInput, match="cut off or damaged"):
        read(whole[:-1])
    for _ in range(25):
        at = random.randrange(len(whole))
        try:
            assert sum(len(check(contract, part)) for part in read(whole[:at] + b"\xff" + whole[at + 1 :])) == 40
        except InvalidInput:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (by_hand("lz4", 40, BLOCK), "the codec 'lz4' is not known"),
        (by_hand("null", 39, BLOCK), "damaged"),
        (by_hand("null", 2**60, BLOCK), "damaged"),
        (by_hand("snappy", 1, b"\xff\xff\xff\x7f" + bytes(9)), "damaged"),
        (by_hand("deflate", 1, zlib.compress(bytes(200_000), wbits=-15)), "smaller blocks"),
        (by_hand("null", 40, BLOCK).replace(b'{"type"', b'["type"', 1), "in its header cannot be read .*export it"),
        (by_hand("null", 1, (as_avro(EVENTS[0]) + b"\2") * 70 + as_avro(EVENTS[0]) + b"\0", CHAIN), "deeper than 64"),
        (container(["a"], "string"), "not records"),
        (container([], SCHEMA | {"fields": SCHEMA["fields"][1:]}), "required column absent: 'shipment_id'"),
        (as_avro(EVENTS[0]), "does not begin as an Avro container"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, data, message, monkeypatch):
    for module in (avro_codecs, avro_container):
        monkeypatch.setattr(module, "MAX_RECORD", 100_000)
    with pytest.raises(InvalidInput, match=f"in.avro.*{message}"):
        read(data)


def test_a_schema_is_read_as_laxly_as_other_writers_check_it(read, contract):
    first, *others = SCHEMA["fields"]
    again = {"name": "return_service", "type": {"type": "Service"}}
    schema = SCHEMA | {"fields": [first | {"default": None}, *others, again]}
    (records,) = read(by_hand("null", 1, as_avro(EVENTS[1]) + as_avro(2, "int"), schema))
    (row,) = check(contract.with_keys(unknown_fields="keep"), records).to_pylist()
    assert (row["event_id"], row["faults"], row["extra"]) == ("S-1", None, '{"return_service":"EXPRESS"}')
