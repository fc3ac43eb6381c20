"""`Gate` on a contract whose messages are Avro or Protobuf."""

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from eventgate.beam import Gate, testing
from tests import shipments
from tests.shipments import ENCODING, WRITERS, contract_file, shipment

IN_JSON = {"avro": shipments.as_avro_json, "protobuf": shipments.as_protobuf_json}


@pytest.mark.parametrize("format_", IN_JSON)
def test_bytes_messages_and_dicts_of_one_event_meet(tmp_path, format_):
    event = shipment(1)
    elements = [WRITERS[format_](event), testing.message(IN_JSON[format_](event), attributes={ENCODING: "JSON"})]
    elements += [event, b"\xff"]
    with testing.pipeline() as graph:
        out = graph | beam.Create(elements) | Gate(str(contract_file(tmp_path, format_)))
        assert_that(out.accepted | beam.Map(lambda row: row["postage"]), equal_to([event["postage"]]), "accepted")
        assert_that(out.duplicates | beam.Map(lambda row: row["event_id"]), equal_to(["S-1"] * 2), "duplicates")
        assert_that(out.rejections | beam.Map(lambda row: row["payload"]), equal_to([b"\xff"]), "rejections")
