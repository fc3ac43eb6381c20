"""Judges a contract's `examples` as the gate would, each in a run of its own."""

import json
from typing import Any, NamedTuple

import pyarrow.compute as pc

from eventgate.checking.checks import check, reasons_of
from eventgate.contract import Contract
from eventgate.contract.spec import ExampleSpec
from eventgate.formats.files.envelopes import from_base64
from eventgate.formats.payloads.binary.decoders import BINARY, ENCODING
from eventgate.formats.payloads.read_as import DECODED
from eventgate.formats.records import make_records
from eventgate.judging.verdicts import judge
from eventgate.support import strict_json
from eventgate.support.durations import parse_time
from eventgate.support.errors import InvalidInput


class ExampleVerdict(NamedTuple):
    """In an expected outcome, None stands for any."""

    verdict: str
    reasons: list[str] | None
    warnings: list[str] | None


class Result(NamedTuple):
    name: str
    expected: ExampleVerdict
    actual: ExampleVerdict

    @property
    def passed(self) -> bool:
        return all(wanted in (None, found) for wanted, found in zip(self.expected, self.actual, strict=True))


def run_examples(contract: Contract) -> list[Result]:
    contract = contract.unprotected(dropping=True)  # so that CI needs no secret
    return [
        Result(example.name or f"example {number}", _expected(example), _judged(contract, example))
        for number, example in enumerate(contract.spec.examples, 1)
    ]


def _expected(example: ExampleSpec) -> ExampleVerdict:
    reasons, warnings = (codes and sorted(set(codes)) for codes in (example.reasons, example.warnings))
    return ExampleVerdict(example.expect, reasons, warnings)


def _payload(record: dict[str, Any] | str, encoding: str | None) -> tuple[bytes, str | None]:
    """With its `read_as`. Given an encoding, a text is the message itself, and Base64 for a binary one."""
    if not isinstance(record, str) or not encoding:
        return (record if isinstance(record, str) else strict_json.dumps(record)).encode(), DECODED
    if (data := from_base64(record.encode()) if encoding.upper() == BINARY else record.encode()) is None:
        raise InvalidInput("examples: a binary message is not in Base64; write it so, or as the record it decodes to")
    return data, None


def _judged(contract: Contract, example: ExampleSpec) -> ExampleVerdict:
    written = [*example.alongside, example.record]
    encoding = example.attributes.get(ENCODING) if contract.spec.payload else None
    payloads, read_as = zip(*(_payload(record, encoding) for record in written), strict=True)
    ids = [f"{position:09}" for position in range(len(written))]
    attributes = json.dumps(example.attributes) if example.attributes else None
    time = {"received_at": parse_time(example.received_at)} if example.received_at else {}
    records = make_records(ids, payloads, attributes=attributes, read_as=read_as, **time)
    verdicts = judge(contract, check(contract, records))
    row = pc.index(verdicts.checked["record_id"], ids[-1]).as_py()
    bits = int.from_bytes(verdicts.checked["faults"][row].as_py() or b"", "little") | int(verdicts.group_faults[row])
    return ExampleVerdict(
        "accepted" if verdicts.accepted[row] else "duplicate" if verdicts.duplicate[row] else "rejected",
        sorted({reason.code for reason in reasons_of(contract, bits)}),
        verdicts.checked["warnings"][row].as_py(),
    )
