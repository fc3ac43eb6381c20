"""The baseline for Avro and Protobuf: the shipments gate, a record at a time, over a file of Pub/Sub messages.

Usage: python -m benchmarks.per_record_shipments INPUT OUTPUT_PREFIX, with an `.avsc` or `.desc` of INPUT's name.
It trusts the libraries as they come, and does not look for redeliveries.
"""

import base64
import json
import re
import sys
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import apache_beam as beam
import fastavro
from apache_beam.options.pipeline_options import PipelineOptions
from google.protobuf import descriptor_pb2, message_factory

ID, COUNTRY = re.compile(r"S-[0-9]{1,12}").fullmatch, re.compile(r"[A-Z]{2}").fullmatch
AMOUNT = re.compile(r"-?[0-9]{1,29}(\.[0-9]{1,2})?").fullmatch
SERVICES = {1: "STANDARD", 2: "EXPRESS"}


def amount(text):
    return Decimal(text) if AMOUNT(text) else None


def avro_reader(text):
    schema = fastavro.parse_schema(json.loads(text))

    def read(data):
        one = fastavro.schemaless_reader(stream := BytesIO(data), schema)
        if stream.tell() != len(data):
            raise ValueError
        parcels, to = [(parcel["barcode"], parcel["grams"]) for parcel in one["parcels"]], one["recipient"]
        values = (one["shipped_at"], one["service"], one["postage"], one["due_on"], to["email"], to["country"], parcels)
        return one["shipment_id"], *values

    return read


def protobuf_reader(descriptors):
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    parse = message_factory.GetMessages(files)["depot.Shipment"].FromString

    def read(data):
        one = parse(data)
        parcels, to = [(parcel.barcode, parcel.grams) for parcel in one.parcels], one.recipient
        due = date(one.due_on.year, one.due_on.month, one.due_on.day) if one.HasField("due_on") else None
        at = one.shipped_at.ToDatetime() if one.HasField("shipped_at") else None
        values = (at, SERVICES.get(one.service), amount(one.postage), due)
        return one.shipment_id, *values, to.email, to.country, parcels

    return read


def rejection(line, reasons):
    return beam.TaggedOutput("rejected", json.dumps({"payload": line, "reasons": sorted(reasons)}))


class Parse(beam.DoFn):
    def __init__(self, schema: Path):
        self.suffix, self.schema = schema.suffix, schema.read_bytes()

    def setup(self):
        self.read = (avro_reader if self.suffix == ".avsc" else protobuf_reader)(self.schema)

    def process(self, line: str) -> Iterable[tuple[str, tuple[str, str, str]]]:
        try:
            event, at, service, postage, due, email, country, parcels = self.read(
                base64.b64decode(json.loads(line)["data"])
            )
        except Exception:  # each library has its own
            yield rejection(line, ["payload-syntax"])
            return
        checks = {
            "shipped_at-missing": at,
            "service-value": service in ("STANDARD", "EXPRESS"),
            "postage-value": postage is not None and postage >= 0,
            "country-format": COUNTRY(country),
            "parcels.grams-value": all(grams > 0 for _, grams in parcels),
        }
        reasons = [reason for reason, passed in checks.items() if not passed]
        if not ID(event):
            yield rejection(line, [*reasons, "shipment_id-format"])
            return
        row = [event, str(at), service, str(postage), due and due.isoformat(), email, country, parcels]
        yield event, (line, "" if reasons else json.dumps(row), " ".join(reasons))


def judge(pair) -> Iterable[str]:
    group = list(pair[1])
    rows, tainted = {row for _, row, _ in group if row}, any(reasons for _, _, reasons in group)
    if len(rows) == 1 and not tainted:
        yield rows.pop()
        return
    for line, _, reasons in group:
        yield rejection(line, (reasons.split() or ["peer-invalid"] * tainted) + ["event-conflict"] * (len(rows) > 1))


if __name__ == "__main__":
    source, prefix = Path(sys.argv[1]), sys.argv[2]
    parse = Parse(next(path for suffix in (".avsc", ".desc") if (path := source.with_suffix(suffix)).exists()))
    with beam.Pipeline(runner="FnApiRunner", options=PipelineOptions([])) as pipeline:
        lines = pipeline | beam.io.ReadFromText(str(source))
        parsed = lines | beam.ParDo(parse).with_outputs("rejected", main="keyed")
        judged = parsed.keyed | beam.GroupByKey() | beam.FlatMap(judge).with_outputs("rejected", main="accepted")
        judged.accepted | "Write accepted" >> beam.io.WriteToText(f"{prefix}-accepted")
        rejected = (parsed.rejected, judged.rejected) | beam.Flatten()
        rejected | "Write rejected" >> beam.io.WriteToText(f"{prefix}-rejected")
