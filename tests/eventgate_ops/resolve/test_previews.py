"""The values and totals in a preview of `replay` or `discard`, for each kind of contract."""

import json

import pytest

from eventgate import load_contract
from eventgate.store import Selection
from eventgate_ops.render.excerpts import excerpts
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.discard import discard
from eventgate_ops.resolve.keep import keep
from eventgate_ops.resolve.replay import replay
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.feeds import CHANGES, SHOP, change, paid, shown, voucher
from tests.shipments import WRITERS, contract_file, shipment
from tests.support import deliver, payment

APPROVED = Approval("INC-1", "why", "run-team")


def test_the_commands_print_values_and_the_audit_keeps_none(store, eventgate):
    deliver(store, {"a1": payment("A", "7,25"), "a2": payment("A", "7.25"), "b": payment("B", "bad")})
    lines = [" ".join(line.split()) for line in eventgate("replay", "--superseded").out.splitlines()]
    assert {
        "a2 A peer-invalid amount 7.25, currency EUR",
        'a1 A rejected amount-format amount "7,25", currency EUR',
        "never-resent: No valid value has arrived since the invalid record.",
        "currency EUR +1 +7.25",
    } <= set(lines)
    assert "1 open record" in eventgate("discard", "--record", "a1").out
    assert eventgate("replay", "--superseded", *applying()).status == 0
    assert "7.25" not in json.dumps(store.audit.entries()[0]["detail"])
    assert "This would change no record." in eventgate("replay", "--all").out


def test_a_correction_is_shown_and_counts_as_a_change(store):
    deliver(store, {"a": payment("A", "bad"), "b": payment("B", "bad")})
    found = replay(store, None, corrections={"a": payment("A", "5.00"), "b": payment("B", "worse")})
    assert [found["values"][record]["amount"] for record in "ab"] == ["5.00", '"worse"']
    assert (found["changedRecords"], found["peerRecords"]) == (2, 0)


def test_values_are_masked_and_a_discard_needs_no_secret(store, eventgate, tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET)
    (tmp_path / "c.yaml").write_text(PROTECTED)
    deliver(store, {"a": customer("A", card="4111")}, "c.yaml")
    deliver(store, {"b": customer("A", "bo@example.org"), "x": customer("A", "no address", card="4111x")}, "c.yaml")
    for command in (["discard", "--keep", "b"], ["discard", "--all"], ["replay", "--all"]):
        outcome = eventgate(*command, "--json")
        assert outcome.json["values"]["x"]["email"] == "[masked]"
        assert not [text for text in ("@example", "no address", "4111x", '"4111"') if text in outcome.out]
    monkeypatch.delenv("EVENTGATE_SECRET")
    found = eventgate("discard", "--record", "a", "--json").json
    assert (found["values"], found["totals"][0]["sum"]) == ({}, "-1.00")
    assert "values need the contract's secret" in eventgate("discard", "--all").out
    assert eventgate("discard", "--keep", "b").status == 2
    assert eventgate("discard", "--all", *applying()).status == 0


def test_a_value_of_another_case_is_kept(store):
    deliver(store, {"a": paid("A")}, str(SHOP))
    deliver(store, {"b": voucher("A")}, str(SHOP))
    values = keep(store, "b")["values"]
    assert {"order.paid", "12.50"} <= {*values["a"].values()} and {"voucher.issued", "10%"} <= {*values["b"].values()}
    assert keep(store, "b", approval=APPROVED)["balanced"]
    assert shown(store, "events", "type") == [("voucher.issued",)]


def test_a_kept_change_becomes_its_entitys_latest(store):
    deliver(store, {"a": change("u", 1, 5, "Ada"), "b": change("u", 1, 5, "Bo")}, str(CHANGES))
    assert next(iter(keep(store, "b")["values"]["b"].items())) == ("name", "[masked]")
    keep(store, "b", approval=APPROVED)
    assert shown(store, "latest", "name", "_stale") == [("Bo", False)]


@pytest.mark.parametrize("format_", ["avro", "protobuf"])
def test_binary_payloads_are_shown_decoded(store, tmp_path, format_):
    contract, write = str(contract_file(tmp_path, format_)), WRITERS[format_]
    identity = load_contract(contract).identity[0].name
    deliver(store, {"a": write(shipment(1)), "b": write(shipment(2) | {identity: shipment(1)[identity]})}, contract)
    deliver(store, {"x": b"\xff"}, contract)
    found = discard(store, Selection())
    assert found["values"]["a"] != found["values"]["b"] and found["withoutValues"] == {"x": "unreadable"}
    assert keep(store, "b", approval=APPROVED)["acceptedEvents"] == 1


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["abcdefgh", None, ""], ["abcd…", None, '""']),
        (["abcdefgh", "abcdeXgh", "aXcdefgh"], ["abcdefg…", "abcdeXg…", "aXcdefg…"]),
        (["0123456789", "0123456789 "], ["…89", '"…89 "']),
    ],
)
def test_excerpts_of_different_texts_differ(texts, expected):
    assert excerpts(texts, 4) == expected
