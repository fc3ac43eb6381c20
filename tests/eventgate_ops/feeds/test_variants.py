"""A feed of several types, from its arrival to the views."""

import json
from decimal import Decimal

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.testing.util import assert_that, equal_to

from eventgate.contract.names import STORE_RELATIONS
from eventgate.store import open_store
from tests.eventgate_ops.conftest import applying
from tests.feeds import SHOP, STRICT, edited, paid, refund, shop_event, shown, signup, voucher, with_refunds
from tests.support import deliver, states, write_lines
from transforms import Gate, testing

BY_ATTRIBUTE = ("type:    {type: string}", "type:    {type: string, attribute: kind}")


def counts(status):
    return {case: (n["acceptedEvents"], n["quarantinedRecords"]) for case, n in status["variants"].items()}


def reasons(store):
    rows = store.database.rows("SELECT event_id, reasons FROM {open_rejections}")
    return {row["event_id"]: row["reasons"] for row in rows}


def test_three_types_land_in_their_views_and_the_unknown_one_is_replayed(either_store, eventgate, tmp_path):
    store = either_store
    feed = [paid("p1"), paid("p1"), paid("p2", "-1.00"), paid("p3", "x"), signup("u1"), refund("r1"), refund("r2")]
    run = eventgate("run", write_lines(tmp_path / "a.jsonl", feed), "--contract", SHOP, "--json").json
    assert (run["acceptedEvents"], run["duplicateRecords"], run["quarantinedRecords"]) == (2, 1, 4)
    assert shown(store, "events_order_paid", "id", "amount", "email") == [("p1", Decimal("12.50"), None)]
    assert shown(store, "signups", "id", "email") == [("u1", "ada@example.org")]
    assert shown(store, "events_voucher_issued", "id") == []
    assert shown(store, "events", "id", "order_paid__amount", "order_paid__email", "user_created__email") == [
        ("p1", Decimal("12.50"), None, None),
        ("u1", None, None, "ada@example.org"),
    ]
    unknown = {"r1": ["unknown-variant"], "r2": ["unknown-variant"]}
    assert reasons(store) == {"p2": ["order_paid.negative"], "p3": ["order_paid.amount-format"]} | unknown
    before = {"order.paid": (1, 2), "user.created": (1, 0), "voucher.issued": (0, 0)}
    assert counts(eventgate("status", "--json").json) == before
    assert eventgate("rejections", "--owner", "billing", "--json").json["openRecords"] == 2

    second = with_refunds(tmp_path / "v2.yaml")
    assert eventgate("replay", "--reason", "unknown-variant", "--contract", second, *applying()).status == 0
    assert shown(store, "events_order_refunded", "id", "amount") == [("r1", Decimal(3)), ("r2", Decimal(3))]
    assert shown(store, "events_order_paid", "id") == [("p1",)]
    assert counts(eventgate("status", "--json").json) == before | {"order.refunded": (2, 0)}
    assert eventgate("verify").status == 0

    assert eventgate("settle").status == 0
    columns = ("id", "order_paid__amount", "order_refunded__amount")
    assert shown(store, "settled_events", *columns) == shown(store, "events", *columns)
    names = {*store.database.table_names(), *store.database.views(store.catalog())}
    assert names - {"events_order_paid", "signups", "events_voucher_issued", "events_order_refunded"} <= STORE_RELATIONS


def test_one_id_with_two_types_is_a_conflict_in_a_later_window_too(store):
    deliver(store, {"a": paid("A"), "b": voucher("B")}, str(SHOP))
    deliver(store, {"c": voucher("A"), "d": voucher("B")}, str(SHOP))
    assert states(store) == {"a": "accepted", "b": "accepted", "c": "rejected", "d": "duplicate"}
    assert reasons(store) == {"A": ["event-conflict"]}


def test_a_resend_is_a_duplicate_under_a_version_that_changed_its_case(store, tmp_path):
    deliver(store, {"a": paid("A"), "b": voucher("B")}, str(SHOP))
    added = ("        currency:", "        tip: {type: integer, path: data.tip, required: false}\n        currency:")
    second = edited(SHOP, tmp_path / "v2.yaml", added)
    deliver(store, {"c": paid("A"), "d": voucher("B"), "e": paid("A", "1.00")}, second)
    assert [states(store)[record] for record in "cde"] == ["duplicate", "duplicate", "rejected"]


def test_a_kept_type_is_judged_by_the_common_fields_and_is_in_no_cases_view(store, tmp_path):
    kept = ("other: reject", "other: keep")
    deliver(store, [refund("R"), refund(7)], edited(SHOP, tmp_path / "v1.yaml", kept, version=1))
    assert shown(store, "events", "id", "_extra") == [("R", '{"data":{"amount":"3.00"}}')]
    assert reasons(store) == {None: ["id-format"]}
    refunds = tmp_path / "refunds.yaml"
    with_refunds(refunds, version=1)
    deliver(store, [refund("S")], edited(refunds, tmp_path / "v2.yaml", kept))
    assert shown(store, "events_order_refunded", "id") == [("S",)]


def test_another_cases_key_is_unknown_and_an_unknown_type_has_no_unknown_keys(store, tmp_path):
    feed = [paid("A"), paid("B", plan="pro"), refund("C")]
    deliver(store, feed, edited(SHOP, tmp_path / "c.yaml", STRICT))
    assert reasons(store) == {"B": ["payload-fields"], "C": ["unknown-variant"]}


def test_the_type_may_be_an_attribute(store, tmp_path):
    contract = edited(SHOP, tmp_path / "c.yaml", BY_ATTRIBUTE)
    payloads = {event: json.dumps({"id": event, "created": 1, "data": {"amount": "5"}}).encode() for event in "ABC"}
    attributes = [json.dumps(one) for one in ({"kind": "voucher.issued"}, {"kind": "other"}, {})]
    deliver(store, payloads, contract, attributes=attributes)
    assert shown(store, "events_voucher_issued", "id", "amount") == [("A", "5")]
    assert reasons(store)["B"] == ["unknown-variant"] and "type-missing" in reasons(store)["C"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_has_the_columns_of_every_case(store, eventgate, tmp_path, suffix):
    (tmp_path / "c.yaml").write_text("""
name: t
version: 1
identity: [id]
fields: {id: {type: string}, kind: {type: string}}
variants:
  by: kind
  cases:
    a: {fields: {size: {type: string}}}
    b: {fields: {colour: {type: string}}}
""")
    rows = [("1", "a", "big", None), ("2", "b", None, "red"), ("3", "b", "big", "red"), ("4", "c", "big", None)]
    names, path = ("id", "kind", "size", "colour"), tmp_path / f"t.{suffix}"
    if suffix == "csv":
        path.write_text("".join(",".join(cell or "" for cell in row) + "\n" for row in (names, *rows)))
    else:
        pq.write_table(pa.table(dict(zip(names, zip(*rows, strict=True), strict=True))), path)
    assert eventgate("run", path, "--contract", "c.yaml").status == 0
    assert shown(store, "events", "id", "a__size", "b__colour") == [("1", "big", None), ("2", None, "red")]
    assert reasons(store) == {"3": ["payload-fields"], "4": ["unknown-variant"]}


def test_check_and_gate_give_the_columns_of_events(eventgate, tmp_path):
    feed = [paid("A"), voucher("B"), shop_event("C", "other")]
    records = [{"recordId": f"r{n}", "payload": json.loads(payload)} for n, payload in enumerate(feed)]
    (tmp_path / "in.json").write_text(json.dumps({"records": records}))
    out = eventgate("check", "in.json", "--contract", SHOP).out
    assert '"order_paid__amount": "12.50"' in out and '"voucher_issued__amount": "10%"' in out
    assert "unknown-variant" in out
    with testing.pipeline() as pipeline:
        accepted = (pipeline | beam.Create(feed) | Gate(str(SHOP))).accepted
        amounts = accepted | beam.Map(lambda row: (row["order_paid__amount"], row["voucher_issued__amount"]))
        assert_that(amounts, equal_to([(Decimal("12.50"), None), (None, "10%")]))


def test_generated_messages_of_every_type_stream_to_their_promised_counts(pubsub, eventgate, tmp_path):
    topic, subscription = pubsub.channel()
    expected = eventgate("generate", "--contract", SHOP, "--records", 600, "--topic", topic, "--json").json
    command = ("--subscription", subscription, "--contract", SHOP, "--window", "1h", "--until-idle", "2s", "--json")
    assert eventgate("stream", *command, "--store", "s.duckdb").json.items() >= expected.items()
    store = open_store(str(tmp_path / "s.duckdb"))
    assert all(shown(store, view, "id") for view in ("events_order_paid", "signups", "events_voucher_issued"))
