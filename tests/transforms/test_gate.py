"""`Gate` in a user's pipeline, with time driven by TestStream."""

import uuid
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

import apache_beam as beam
import pytest
from apache_beam.metrics import MetricsFilter
from apache_beam.testing.test_stream import TestStream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows, TimestampedValue
from hypothesis import given, settings
from hypothesis import strategies as st

from eventgate import InvalidInput
from eventgate.loading import parse_contract
from tests import reference
from tests.support import payment
from tests.transforms.runners import PRISM, new_pipeline
from transforms import Gate, group
from transforms.testing import message

COLLECTED = defaultdict(list)
CONFLICT = ["event-conflict"]


def collect(row, key):
    COLLECTED[key].append(row)


def gate(source, contract="payments", *, streaming, **settings):
    """The rows of the four outputs."""
    keys = [uuid.uuid4() for _ in range(4)]
    with new_pipeline(streaming=streaming) as pipeline:
        for key, rows in zip(keys, pipeline | source | Gate(contract, run_id="j", **settings), strict=True):
            _ = rows | str(key) >> beam.Map(collect, key)
    return [COLLECTED.pop(key, []) for key in keys]


def streamed(*steps, **settings):
    """A step is a watermark, or (time, record id, payload)."""
    stream = TestStream()
    for step in steps:
        if isinstance(step, tuple):
            stream.add_elements([TimestampedValue(message(step[2], id=step[1]), step[0])])
        else:
            stream.advance_watermark_to(step)
    *tables, metrics = gate(
        stream.advance_watermark_to_infinity(), streaming=True, window="10s", memory="60s", shards=3, **settings
    )
    counts = [(row["run_id"], row["window_start"].timestamp(), row["revision"], row["received"]) for row in metrics]
    return reference.verdicts_of(*tables), sorted(counts), metrics


def test_a_window_is_judged_together_and_the_end_of_input_closes_it():
    verdicts, counts, (row,) = streamed(
        (2, "a2", payment("A")),
        (3, "b1", payment("B")),
        5,
        (9, "a1", payment("A")),
        (9, "a1", payment("A")),
        (9, "b2", payment("B", "2.00")),
        (9, "x", b""),
    )
    assert verdicts == {"a1": "accepted", "a2": "duplicate", "b1": CONFLICT, "b2": CONFLICT, "x": ["payload-syntax"]}
    assert counts == [("j", 0, 1, 6)]
    assert [row[name] for name in ("accepted", "duplicates", "rejected", "redelivered")] == [1, 1, 3, 1]
    assert row["reasons"] == [{"code": "event-conflict", "records": 2}, {"code": "payload-syntax", "records": 1}]


@pytest.mark.parametrize("watermark", [[10], []], ids=["one after the other", "both open"])
def test_earlier_windows_are_remembered(watermark):
    verdicts, counts, _ = streamed(
        *[(9, "a1", payment("A")), (9, "b1", payment("B")), (9, "c1", payment("C", "bad"))],
        *watermark,
        *[(10, "a0", payment("A")), (10, "b2", payment("B", "2.00")), (69, "c2", payment("C"))],
    )
    first = {"a1": "accepted", "b1": "accepted", "c1": ["amount-format"]}
    assert verdicts == first | {"a0": "duplicate", "b2": CONFLICT, "c2": ["peer-invalid"]}
    assert counts == [("j", 0, 1, 3), ("j", 10, 1, 2), ("j", 60, 1, 1)]


def test_late_data_is_judged_and_revises_its_window():
    verdicts, counts, _ = streamed(
        (1, "a1", payment("A")), 30, (2, "a2", payment("A")), 31, (3, "a3", payment("A", "2.00")), 32
    )
    assert verdicts == {"a1": "accepted", "a2": "duplicate", "a3": CONFLICT}
    assert counts == [("j", 0, 1, 1), ("j", 0, 2, 2), ("j", 0, 3, 3)]


def test_past_the_memory_an_event_is_accepted_again_and_nothing_is_dropped():
    verdicts, counts, _ = streamed(
        (1, "a1", payment("A")), 20, 500, (501, "a2", payment("A", "2.00")), 520, (2, "b1", payment("B"))
    )
    assert verdicts == dict.fromkeys(("a1", "a2", "b1"), "accepted")
    assert counts == [("j", 0, 1, 1), ("j", 500, 1, 1), ("j/late-1", 0, 1, 1)]


def test_a_flood_of_one_id_is_judged_before_its_window_ends(monkeypatch):
    monkeypatch.setattr(group, "BUFFER_BYTES", 300)
    verdicts, counts, _ = streamed(*[(1, f"r{9 - n}", payment("A")) for n in range(9)])
    (accepted,) = (record for record, verdict in verdicts.items() if verdict == "accepted")
    assert accepted != "r1", "r1 came last, and would have won in a whole window"
    assert list(verdicts.values()).count("duplicate") == 8
    assert counts == [("j", 0, 1, 9)]


@settings(max_examples=4 if PRISM else 12)
@given(st.lists(st.tuples(st.integers(0, 39), reference.payloads), max_size=25), st.integers(1, 4))
def test_bounded_windows_agree_with_the_reference(timed, shards):
    expected = reference.Reference()
    for window in range(4):
        expected.run({f"r{n}": payload for n, (time, payload) in enumerate(timed) if time // 10 == window})
    elements = [(message(payload, id=f"r{n}"), time) for n, (time, payload) in enumerate(timed)]
    source = beam.Create(elements) | beam.MapTuple(TimestampedValue) | beam.WindowInto(FixedWindows(7))
    *tables, metrics = gate(source, streaming=False, window="10s", shards=shards)
    assert reference.verdicts_of(*tables) == expected.verdicts
    assert sum(row["received"] for row in metrics) == len(timed)


def test_bytes_and_dicts_get_ids_of_their_own_and_counters_match():
    same = {"eventId": "A", "amount": Decimal("1.00"), "currency": "EUR"}
    pipeline = new_pipeline()
    elements = [
        same,
        same,
        payment("A"),
        payment("A"),
        {"eventId": {1}},
        {"eventId": float("nan")},
        "\ud800".encode(errors="surrogatepass"),
    ]
    gated = pipeline | beam.Create(elements) | Gate("payments")
    assert_that(gated.accepted | beam.Map(lambda row: row["cents"]), equal_to([100]))
    distinct = (
        gated["duplicates"] | beam.Map(lambda row: row["record_id"]) | beam.Distinct() | beam.combiners.Count.Globally()
    )
    assert_that(distinct, equal_to([3]), label="ids")
    result = pipeline.run()
    result.wait_until_finish()
    counters = result.metrics().query(MetricsFilter().with_namespace("eventgate"))["counters"]
    assert {counter.key.metric.name: counter.result for counter in counters} == {
        "received": 7,
        "accepted": 1,
        "duplicates": 3,
        "rejected": 3,
        "reason/payload-syntax": 3,
    }


def test_two_spellings_of_an_identity_meet_in_one_shard():
    fields = "{id: {type: string, trim: true, case: lower}, at: {type: timestamp, attribute: at}}"
    contract = parse_contract(f"{{name: t, version: 1, identity: [id, at], fields: {fields}}}")
    spellings = [("{}", "2026-01-01T10:00Z"), (" {} ", "2026-01-01T11:00+01:00")]
    messages = [message({"id": id.format(n)}, attributes={"at": at}) for n in range(10) for id, at in spellings]
    accepted, duplicates, _, _ = gate(beam.Create(messages) | beam.Map(TimestampedValue, 5), contract, streaming=False)
    assert (len(accepted), len(duplicates)) == (10, 10)
    assert accepted[0]["_received_at"] == datetime.fromtimestamp(5, UTC)


@pytest.mark.parametrize(("type_", "forms"), [("integer", ("{}", '"{}"', "{}.0")), ("string", ("{}", '"{}"'))])
def test_so_do_the_forms_of_a_loose_one(type_, forms):
    contract = parse_contract(f"{{name: t, version: 1, identity: id, fields: {{id: {{type: {type_}, loose: true}}}}}}")
    messages = [message(f'{{"id": {form.format(n)}}}') for n in range(10) for form in forms]
    accepted, duplicates, _, _ = gate(beam.Create(messages) | beam.Map(TimestampedValue, 5), contract, streaming=False)
    assert (len(accepted), len(duplicates)) == (10, len(messages) - 10)


@pytest.mark.parametrize(
    "settings", [{"window": "soon"}, {"window": 0}, {"memory": "0s"}, {"shards": 0}, {"contract": "none.yaml"}]
)
def test_bad_settings_fail_while_the_graph_is_built(settings):
    with pytest.raises(InvalidInput):
        Gate(**settings)


@pytest.mark.parametrize("streaming", [False, True])
def test_two_gates_in_one_pipeline_work_with_assert_that(streaming):
    with new_pipeline(streaming=streaming) as pipeline:
        if streaming:
            timed = [TimestampedValue(message(payment(f"e{time}")), time) for time in (1, 100)]
            source = pipeline | TestStream().add_elements(timed).advance_watermark_to_infinity()
        else:
            source = (
                pipeline | beam.Create([1, 100]) | beam.Map(lambda time: TimestampedValue(payment(f"e{time}"), time))
            )
        for name in "AB":
            gated = source | name >> Gate("payments", window="10s")
            assert_that(
                gated.accepted | f"{name} ids" >> beam.Map(lambda row: row["eventId"]),
                equal_to(["e1", "e100"]),
                label=f"{name} rows",
            )
            assert_that(
                gated.metrics | f"{name} n" >> beam.Map(lambda row: row["received"]),
                equal_to([1, 1]),
                label=f"{name} counts",
            )


@pytest.mark.parametrize("identity", ["id", "shop"])
def test_an_attribute_or_id_that_is_not_utf8_stops_nothing(identity):
    contract = parse_contract(f"""
name: shops
version: 1
owner: retail
identity: [{identity}]
fields: {{id: {{type: string}}, shop: {{type: string, attribute: shop, reason: shop}}}}
""")
    messages = [
        message({"id": "A"}, id="lone", attributes={"shop": "\ud800"}),
        message({"id": "B"}, id="number", attributes={"shop": 7}),
        message({"id": "C"}, id="\ud800", attributes={"shop": "Évora", "unread": "\ud800"}),
    ]
    accepted, _, rejections, _ = gate(beam.Create(messages), contract, streaming=False)
    assert [(row["_record_id"], row["shop"]) for row in accepted] == [("\\ud800", "Évora")]
    assert {row["record_id"]: row["reasons"] for row in rejections} == {"lone": ["shop"], "number": ["shop"]}
