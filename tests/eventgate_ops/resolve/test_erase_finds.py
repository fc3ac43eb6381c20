"""However a value was spelt, and whichever version of the contract stored it."""

import base64
import json
from pathlib import Path

import pytest

from eventgate.loading import parse_contract
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.erase import erase
from eventgate_ops.resolve.values_file import read_values
from tests.eventgate_ops.conftest import PEOPLE, applying, person
from tests.leaks import leaked
from tests.support import deliver

APPROVED = Approval("DPO-1", "asked", "run-team")
ANN = "ann@private.example"
EMAIL = "email: {type: string, pattern: '[^ ]+@[^ ]+', sensitive: true}"


@pytest.mark.parametrize(
    ("declared", "sent_as", "name"),
    [
        ("email: {type: string, column: mail}", "email", "email"),
        ("mail: {type: string, path: email, sensitive: true}", "email", "mail"),
        ("mail: {type: string, column: email, sensitive: true}", "mail", "mail"),
        ("email: {type: string, path: mail, column: moved, sensitive: true}", "mail", "moved"),
        ("other: {type: string, required: false}", "email", "email"),
    ],
    ids=["column", "renamed", "renamed-in-place", "moved", "dropped"],
)
def test_a_field_is_followed_through_a_migration(store, people, eventgate, declared, sent_as, name):
    early = {"early": person("A", ANN), "early-held": person("B", ANN, amount="x", mail="bob@example.org")}
    deliver(store, early | {"other": person("C")}, people)
    Path("second.yaml").write_text(PEOPLE.replace("version: 1", "version: 2").replace(EMAIL, declared))
    assert eventgate("migrate", "second.yaml", *applying("CHG-1"), "--json").json["applied"]
    deliver(store, {"late": person("D", **{sent_as: ANN})}, "second.yaml")

    assert erase(store, name, [ANN], approval=APPROVED)["records"] == ["early", "early-held", "late"]
    assert leaked({ANN, "ada@example.org"}, store) == {"ada@example.org"}


def test_a_member_is_followed_too(store, eventgate):
    first = "{name: c, version: 1, identity: id, fields: {id: {type: string}, to: {type: array, fields: {%s}}}}"
    sent = json.dumps({"id": "A", "to": [{"mail": ANN}]}).encode()
    deliver(store, {"a": sent}, parse_contract(first % "mail: {type: string, sensitive: true}"))
    Path("second.yaml").write_text(first.replace("1", "2") % "address: {type: string, path: mail}")
    assert eventgate("migrate", "second.yaml", *applying("CHG-1"), "--json").json["applied"]
    assert erase(store, "to.address", [ANN])["records"] == ["a"]


@pytest.mark.parametrize("others", [0, 500])
def test_every_json_spelling_is_found_in_what_cannot_be_parsed(store, people, others):
    value = "zoé+o'b/😀@private.example"
    escaped = json.dumps(value)
    spellings = {
        "ascii": escaped,
        "capitals": r'"zo\u00E9\u002Bo\u0027b\/\uD83D\uDe00@private.example"',
        "every-letter": "".join(f"\\u{value.encode('utf-16-be').hex()[at : at + 4]}" for at in range(0, 104, 4)),
        "nested": json.dumps(json.dumps({"to": value})),
        "beside-half-a-pair": r"\ud83d" + escaped[1:],
    }
    records = {name: b'{"email": ' + text.encode() for name, text in spellings.items()}
    records["utf-16"] = spellings["capitals"].encode("utf-16-be")
    deliver(store, records | {"other": escaped.replace("e9", "e8").encode()}, people)
    deliver(store, {"attribute": b"?"}, people, attributes=json.dumps({"to": value}))
    deliver(store, {"shouted": person("A", note="x" * 300_000 + f" {value.upper()}")}, people)
    found = erase(store, "email", [value, *(f"nobody{number}@example.org" for number in range(others))])
    assert (found["records"], found["elsewhere"]) == (sorted([*records, "attribute"]), ["shouted"])


def test_a_quoted_line_names_what_trimming_would_lose(store, people, tmp_path):
    lines = [f'" {ANN}"', r'"two\nlines"', '  "quoted"  ', '"half', '" "', r'"\ud83d"', " plain "]
    (tmp_path / "values.txt").write_text("\n".join(lines))
    values = read_values(str(tmp_path / "values.txt"))
    assert values == [f" {ANN}", "two\nlines", "quoted", '"quoted"', '"half', '" "', r'"\ud83d"', "plain"]
    deliver(store, {"spaced": person("A", f" {ANN}"), "exact": person("B", ANN)}, people)
    assert erase(store, "email", values[:1])["records"] == ["spaced"]


@pytest.mark.parametrize("protect", ["sensitive: true", "protect: hash"])
def test_other_places_and_letter_cases_are_counted_and_cleared_by_anywhere(store, eventgate, monkeypatch, protect):
    monkeypatch.setenv("KEY", "k" * 32)
    sealed, zoe = protect.startswith("protect"), "zoë@private.example"
    text = PEOPLE.replace("sensitive: true", protect) + f"  copy: {{type: string, required: false, {protect}}}\n"
    elsewhere = {
        "capitals": person("B", zoe.upper()),
        "column": person("C", copy=zoe),
        "extra": person("D", note=f"write to\n{zoe.title()}."),
        "held": person("E", amount="x", link="?to=zo%C3%AB%40private.example"),
        "key": person("F", **{zoe: True}),
    }
    others = {"own": person("A", zoe), "longer": person("G", note=f"la{zoe}"), "unmarked": person("H", country=zoe)}
    deliver(store, elsewhere | others, parse_contract(text + "secret: env:KEY" * sealed))
    Path("values.txt").write_text(zoe)
    command = ("erase", "--field", "email", "--values", "values.txt")

    preview = eventgate(*command, "--json").json
    assert (preview["records"], preview["elsewhere"], preview["keptIn"]) == (["own"], [*elsewhere], {"country": 1})
    said = " ".join(eventgate(*command).out.split())
    assert "letter case: 5. --anywhere" in said and "Pub/Sub" in said and "soft delete" in said
    assert ("found again by trying. `protect`" in said) is not sealed

    assert eventgate(*command, "--anywhere", *applying(), "--json").json["records"] == [*elsewhere, "own"]
    assert eventgate(*command, "--anywhere", "--json").json["records"] == []
    assert "another set" in eventgate(*command, *applying()).err
    assert "goes with --field" in eventgate("erase", "--expired", "--anywhere").err


def test_bytes_that_are_stored_as_base64_are_searched(store, people):
    def stored(data):
        return base64.b64encode(data).decode()

    records = {
        "avro": person("A", note=stored(f"to {ANN}".encode())),
        "held": person("B", amount="x", note=stored(ANN.upper().encode())),
        "protobuf": person("C", **{"#9": [stored(b"\x08\xff\x01\x12\x13" + ANN.encode())]}),
        "longer": person("D", note=stored(f"jo{ANN}".encode())),
    }
    deliver(store, records, people)
    assert erase(store, "email", [ANN])["elsewhere"] == ["avro", "held", "protobuf"]


def test_a_short_value_is_not_found_in_what_only_looks_like_base64(store, people):
    deliver(store, {"a": person("A", trace=base64.b64encode(b"\xff\xfe Al \x80\x81\x82").decode())}, people)
    assert erase(store, "email", ["Al"], anywhere=True)["records"] == []


def test_base64_in_a_column_that_is_not_sensitive_is_counted(store, people):
    deliver(store, {"a": person(base64.b64encode(ANN.encode()).decode())}, people)
    assert sum(erase(store, "email", [ANN])["keptIn"].values()) == 1
