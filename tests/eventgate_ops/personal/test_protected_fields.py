import hashlib
import hmac
import json
from pathlib import Path

import pytest

from eventgate import InvalidInput
from eventgate.loading import parse_contract
from eventgate.store import open_store
from eventgate.support import native
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.leaks import leaked
from tests.support import deliver, states, write_lines

HEAD = "name: c\nversion: 1\nsecret: env:EVENTGATE_SECRET\n"


def hashed(text):
    """RFC 5869 and RFC 2104 by hand. Stores hold these, so they never change."""
    key = hmac.digest(hmac.digest(bytes(32), SECRET.encode(), "sha256"), b"eventgate values v1\x01", "sha256")
    return hmac.digest(key, text.encode(), "sha256").hex()


@pytest.mark.parametrize("reader", ["native", "python"])
def test_a_hash_is_of_the_canonical_text_and_a_dropped_value_is_checked_but_not_compared(store, monkeypatch, reader):
    if reader == "python":
        monkeypatch.setattr(native, "reader", None)
    records = {"a": customer("A", "Zoë@Example.org", card="1"), "copy": customer("A", "zoë@example.org", card="2")}
    records |= {"b": customer("B"), "rival": customer("B", "bob@example.org"), "card": customer("C", card="x")}
    deliver(store, records, "protected.yaml")

    assert states(store) == {"a": "accepted", "copy": "duplicate"} | dict.fromkeys(("b", "rival", "card"), "rejected")
    (event,) = store.database.rows("SELECT * FROM {events}")
    assert event["email"] == hashed("zoë@example.org") and "card" not in event


def test_identities_arrays_cases_and_rules(either_store, eventgate):
    contract = parse_contract(f"""{HEAD}
identity: customer
rules: [{{name: staff, reject_if: "customer < 10"}}]
fields:
  customer: {{type: integer, protect: hash}}
  kind: {{type: string}}
  aliases: {{type: array, required: false, items: {{type: string, protect: hash}}}}
variants:
  by: kind
  cases:
    call:
      fields:
        people:
          type: array
          fields:
            role: {{type: string}}
            phone: {{type: string, protect: hash, required: false}}
            pin: {{type: string, protect: drop}}
""")
    people = [{"role": "r", "phone": "555", "pin": "pin-98765432"}, {"role": "s", "pin": "1"}]
    call = {"customer": 42, "kind": "call", "aliases": ["555"], "people": people}
    deliver(either_store, {"a": json.dumps(call).encode(), "b": json.dumps(call | {"customer": 7}).encode()}, contract)

    assert either_store.database.rows("SELECT _event_id, customer, aliases, people FROM {events_call}") == [
        {
            "_event_id": hashed("42"),
            "customer": hashed("42"),
            "aliases": [hashed("555")],
            "people": [{"role": "r", "phone": hashed("555")}, {"role": "s", "phone": None}],
        }
    ]
    assert either_store.database.rows("SELECT event_id, reasons FROM {rejections}") == [
        {"event_id": hashed("7"), "reasons": ["staff"]}
    ]
    assert not leaked({"pin-98765432"}, either_store)
    assert eventgate("erase", "--field", "customer", "--values", write_lines(Path("v"), [b"42"]), "--json").json[
        "records"
    ] == ["a"]


def test_unknown_keys_can_be_dropped_without_a_secret(store):
    contract = parse_contract("{name: c, version: 1, identity: id, unknown_fields: drop, fields: {id: {type: string}}}")
    deliver(store, {"a": b'{"id": "A", "note": "private-remark"}', "b": b'{"id": "A", "x": 1}'}, contract)
    assert states(store) == {"a": "accepted", "b": "duplicate"}
    assert not leaked({"private-remark"}, store)


def test_a_lookup_holds_plain_values(store, tmp_path):
    (tmp_path / "known.csv").write_text("address\nada@example.org\n")
    rule = "lookups: {known: {file: known.csv}}\nrules: [{name: stranger, field: email, must_exist_in: known.address}]"
    (tmp_path / "c.yaml").write_text(PROTECTED + rule)
    deliver(store, {"a": customer("A"), "b": customer("B", "bob@example.org")}, "c.yaml")
    assert states(store) == {"a": "accepted", "b": "rejected"}


def test_reconcile_hashes_plain_sides_and_refuses_two_secrets(store, eventgate, monkeypatch):
    deliver(store, [customer("A", card="1"), customer("B")], "protected.yaml")
    write_lines(Path("source.jsonl"), [customer("A", card="2"), customer("B", "bob.private@example.org")])
    command = (
        "reconcile",
        "source.jsonl",
        store.address,
        "--contract",
        "protected.yaml",
        "--checkpoint",
        "c",
        "--json",
    )
    outcome = eventgate(*command)
    assert (outcome.json["counts"]["equal"], outcome.json["changed"]) == (1, {"B": ["email"]})
    assert not leaked({"bob.private"}, outcome.out)

    monkeypatch.setenv("EVENTGATE_SECRET", SECRET[::-1])
    assert "different secrets" in eventgate(*command).err


def test_a_file_is_loaded_once_and_a_grown_one_continued_under_keyed_hashes(store, eventgate):
    command = ("run", write_lines(Path("in.jsonl"), [customer("A"), b"1234567"]), "--contract", "protected.yaml")
    plain = {hashlib.sha256(data).hexdigest()[:12] for data in (Path("in.jsonl").read_bytes(), b"1234567")}
    assert [eventgate(*command, "--json").json["inputRecords"] for _ in range(2)] == [2, 0]
    write_lines(Path("in.jsonl"), [customer("A"), b"1234567", customer("B")])
    assert eventgate(*command, "--json").json.items() >= {"inputRecords": 1, "skippedRecords": 2}.items()
    assert not leaked(plain, store)


def test_erase_takes_plain_values_and_finds_them_in_sealed_evidence(store, eventgate):
    records = {"a": customer("A", "zoe@example.org"), "cut": customer("B", "zoe@example.org")[:-5], "c": customer("C")}
    deliver(store, records | {"card": customer("D", card="4929123", amount="x")}, "protected.yaml")
    for field, value, expected in [("email", b"zoe@example.org", ["a", "cut"]), ("card", b"4929123", ["card"])]:
        command = ("erase", "--field", field, "--values", write_lines(Path("v"), [value]), *applying(field), "--json")
        assert eventgate(*command).json["records"] == expected
    assert not leaked({hashed("zoe@example.org")}, open_store(store.address))


@pytest.mark.parametrize(
    ("keys", "fields", "mistake"),
    [
        ("", "a: {type: string, path: c.e, protect: hash}, c: {type: json}", "c would store the value of a"),
        ("", "a: {type: string, protect: drop}, b: {type: string, path: a}", "its path overlaps that of a"),
        ("", "a: {type: string, attribute: x, protect: hash}, b: {type: string, attribute: x}", "b would store"),
        ("", "a: {type: array, items: string, protect: hash}", "not hashed whole"),
        ("event_time: a", "a: {type: date, protect: hash}", "event_time: a is protected"),
        ("totals: {sum: a}", "a: {type: integer, protect: drop}", "totals.sum: a is protected"),
        ("entity: {key: id, order_by: a}", "a: {type: integer, protect: hash}", "entity.order_by: a is protected"),
        ("variants: {by: a, cases: {x: {}}}", "a: {type: string, protect: hash}", "variants.by: a is protected"),
        ("cluster_by: [a]", "a: {type: string, protect: drop}", "cluster_by: a is dropped"),
    ],
)
def test_a_contract_that_would_expose_or_needs_a_protected_value_is_refused(keys, fields, mistake):
    with pytest.raises(InvalidInput, match=mistake):
        parse_contract(f"{HEAD}{keys}\nidentity: id\nfields: {{id: {{type: string}}, {fields}}}")


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("secret: env:EVENTGATE_SECRET", "", "needs a `secret`"),
        ("env:EVENTGATE_SECRET", SECRET, "say where it is"),
        ("env:EVENTGATE_SECRET", "sm://projects/p/secrets/s/versions/latest", "versions/NUMBER"),
        ("id: {type: string}", "id: {type: string, protect: drop}", "identity: id is dropped"),
    ],
)
def test_other_mistakes_never_quote_the_secret(old, new, mistake):
    with pytest.raises(InvalidInput, match=mistake) as caught:
        parse_contract(PROTECTED.replace(old, new))
    assert SECRET not in str(caught.value)


def test_a_value_used_as_a_key_a_column_or_an_attribute_is_masked(store, eventgate):
    Path("in.csv").write_text("id,email,amount,at,note,ann@example.com\nA,a@b,x,2026-01-01T10:00:00Z,1,1\n")
    write_lines(Path("keys.jsonl"), [customer("B", **{"ann@example.com": True, "note": 1})])
    message = {"messageId": "m", "publishTime": "2026-01-01T10:00:00Z", "data": "ew=="}
    write_lines(Path("m.jsonl"), [json.dumps(message | {"attributes": {"to": "x", "ann@example.com": "y"}}).encode()])
    eventgate("run", "in.csv", "--contract", "protected.yaml")
    (row,) = eventgate("rejections", "--json").json["records"]
    eventgate("run", "m.jsonl", "--envelope", "pubsub")

    assert eventgate("evidence", row["recordId"], "--json").json["readAs"]["header"][-2:] == ["note", "[masked]"]
    attributes = eventgate("evidence", "m", "--json").json["attributes"]
    assert "to" in attributes and len(attributes) == 2 and "ann@example.com" not in attributes
    drift = eventgate("drift", "keys.jsonl").out
    assert "note" in drift and "ann@example.com" not in drift
