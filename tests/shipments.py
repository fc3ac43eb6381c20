"""The example's events as JSON, Avro and Protobuf, written by the libraries themselves."""

import base64
import functools
import json
import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import BytesIO, StringIO

import fastavro
from google.protobuf import json_format, message_factory

from eventgate.formats.payloads.binary.protobuf_schema import message_type
from eventgate.loading.schemas import read_protobuf
from tests.support import ROOT

EXAMPLES = ROOT / "templates/contracts"
SCHEMA = json.loads((EXAMPLES / "shipments.avsc").read_text())
PAYLOADS = {
    "json": "null",
    "avro": "{format: avro, schema: shipments.avsc}",
    "protobuf": "{format: protobuf, schema: shipments.desc, message: depot.Shipment}",
}
ENCODING, REVISION = "googclient_schemaencoding", "googclient_schemarevisionid"


@functools.cache
def descriptors():
    return read_protobuf(str(EXAMPLES / "shipments.proto")).descriptors


@functools.cache
def message_class():
    return message_factory.GetMessageClass(message_type(descriptors(), "depot.Shipment"))


def contract_file(folder, payload, version=1, edit=("", "")):
    """`payload` is a name in PAYLOADS, or that key's YAML."""
    shutil.copy(EXAMPLES / "shipments.avsc", folder)
    (folder / "shipments.desc").write_bytes(descriptors())
    text = (EXAMPLES / "shipments.yaml").read_text().replace(PAYLOADS["avro"], PAYLOADS.get(payload, payload))
    path = folder / f"{payload if payload in PAYLOADS else 'own'}-{version}.yaml"
    path.write_text(
        text.replace("version: 1", f"version: {version}").replace("unknown_fields: keep\n", "").replace(*edit)
    )
    return path


def shipment(number, **changes):
    return {
        "shipment_id": f"S-{number}",
        "shipped_at": datetime(2026, 3, 2, tzinfo=UTC) + timedelta(microseconds=1_000_003 * number),
        "service": ("STANDARD", "EXPRESS")[number % 2],
        "postage": Decimal(number * 35).scaleb(-2),
        "due_on": date(2026, 3, 4) if number % 3 else None,
        "recipient": {"email": f"zoë{number}@example.com", "country": "NL"},
        "parcels": [{"barcode": f"P{number}-{at}", "grams": 100 + at} for at in range(number % 3)],
    } | changes


def as_json(event):
    return json.dumps(event, default=str).encode()


def as_avro(event, schema=SCHEMA):
    fastavro.schemaless_writer(written := BytesIO(), schema, event)
    return written.getvalue()


def as_avro_json(event):
    fastavro.json_writer(written := StringIO(), SCHEMA, [event])
    return written.getvalue().encode()


def _message(event):
    day = event["due_on"] and {key: getattr(event["due_on"], key) for key in ("year", "month", "day")}
    return message_class()(**event | {"postage": str(event["postage"]), "due_on": day})


def as_protobuf(event):
    return _message(event).SerializeToString()


def as_protobuf_json(event):
    return json_format.MessageToJson(_message(event)).encode()


WRITERS = {"json": as_json, "avro": as_avro, "protobuf": as_protobuf}


def container(events, schema=SCHEMA, **options):
    fastavro.writer(written := BytesIO(), schema, events, **options)
    return written.getvalue()


def envelope(message_id, data, time="2026-03-02T09:00:00.123Z", **attributes):
    message = {"messageId": str(message_id), "publishTime": time, "data": base64.b64encode(data).decode()}
    return json.dumps(message | {"attributes": attributes}).encode()
