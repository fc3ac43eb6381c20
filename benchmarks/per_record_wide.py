"""The baseline for the 30-field contract, in the manner of per_record_beam.py. Usage: INPUT OUTPUT_PREFIX"""

import json
import re
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from benchmarks.per_record_beam import ID, rejection

CODE = re.compile(r"[A-Z]{2}[0-9]{1,8}").fullmatch
AMOUNT = re.compile(r"[+-]?[0-9]{1,29}(\.[0-9]{1,2})?").fullmatch
TAX = re.compile(r"[+-]?[0-9]{1,29}(\.[0-9]{1,4})?").fullmatch
PARENTS = ("customer", "shipping", "payment")
PART_KEYS = {"code", "name", "count", "amount", "tax", "at", "flag"}
KEYS = PART_KEYS | {"eventId", "currency", *PARENTS}


def instant(text):
    try:
        time = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return time.astimezone(UTC).isoformat() if time.tzinfo else None


def read_part(part, prefix, row, reasons):
    code, name, count, amount, tax, flag = map(part.get, ("code", "name", "count", "amount", "tax", "flag"))
    values = {
        "code": code if type(code) is str and CODE(code) else None,
        "name": name if type(name) is str and len(name) <= 80 else None,
        "count": count if type(count) is int and 0 <= count < 2**63 else None,
        "amount": f"{Decimal(amount):.2f}" if type(amount) is str and AMOUNT(amount) else None,
        "tax": f"{Decimal(tax):.4f}" if type(tax) is str and TAX(tax) else None,
        "at": instant(part.get("at")),
        "flag": flag if type(flag) is bool else None,
    }
    for key, value in values.items():
        row[prefix + key] = value
        if value is None:
            reasons.append(f"{prefix}{key}-format")


def parse(line: str) -> Iterable[tuple[str, tuple[str, str, str]]]:
    try:
        payload = json.loads(line)
    except ValueError:
        yield rejection(line, ["payload-syntax"])
        return
    if type(payload) is not dict:
        yield rejection(line, ["payload-shape"])
        return
    event = payload.get("eventId")
    row = {"eventId": event, "currency": payload.get("currency")}
    reasons = [] if row["currency"] in ("EUR", "USD") else ["currency-value"]
    parts = [part if type(part := payload.get(parent)) is dict else {} for parent in PARENTS]
    if payload.keys() != KEYS or any(part.keys() != PART_KEYS for part in parts):
        reasons.append("payload-fields")
    read_part(payload, "", row, reasons)
    for parent, part in zip(PARENTS, parts, strict=True):
        read_part(part, parent + "_", row, reasons)
    if type(event) is not str or not ID(event):
        yield rejection(line, [*reasons, "eventId-format"])
    else:
        yield event, (line, "" if reasons else json.dumps(row), " ".join(reasons))


def judge(pair) -> Iterable[str]:
    group = list(pair[1])
    values = {row for _, row, reasons in group if not reasons}
    tainted = any(record[2] for record in group)
    if len(values) == 1 and not tainted:
        yield group[0][1]
        return
    for line, _, reasons in group:
        yield rejection(line, (reasons.split() or ["peer-invalid"] * tainted) + ["event-conflict"] * (len(values) > 1))


if __name__ == "__main__":
    with beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([])) as pipeline:
        parsed = (
            pipeline | beam.io.ReadFromText(sys.argv[1]) | beam.FlatMap(parse).with_outputs("rejected", main="keyed")
        )
        judged = parsed.keyed | beam.GroupByKey() | beam.FlatMap(judge).with_outputs("rejected", main="accepted")
        judged.accepted | "Write accepted" >> beam.io.WriteToText(f"{sys.argv[2]}-accepted")
        rejected = (parsed.rejected, judged.rejected) | beam.Flatten()
        rejected | "Write rejected" >> beam.io.WriteToText(f"{sys.argv[2]}-rejected")
