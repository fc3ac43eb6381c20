"""`contract diff` asks for attention exactly where a record that was valid can be rejected."""

import json

import pytest

from eventgate import gate
from eventgate.loading import load_contract, parse_contract
from eventgate_ops.schema.diff import contract_diff

TEXT, NUMBER, OPTIONAL = {"type": "string"}, {"type": "integer"}, {"type": "integer", "required": False}
MONEY, DAY = {"type": "minor_units", "scale": 2}, {"type": "date", "format": ["%d/%m/%Y"]}
TIME, KEEP = {"type": "timestamp"}, {"unknown_fields": "keep"}


def field(spec, **keys):
    return {"fields": {"x": spec | keys}}


def rule(condition, name="r", **keys):
    return field(NUMBER) | {"rules": [{"name": name, "reject_if": condition, **keys}]}


def cases(other="reject", **by_name):
    return field(TEXT) | {"variants": {"by": "x", "other": other, "cases": {"a": None, **by_name}}}


def contract(version, keys):
    fields = {"id": TEXT, **keys.get("fields", {})}
    return parse_contract(json.dumps({"name": "t", "version": version, "identity": "id", **keys, "fields": fields}))


def level(old, new):
    return contract_diff(contract(1, old), contract(2, new))["level"]


# The old keys, the new keys, and a record that shows it. Each change is harmless the other way round.
NARROWED = {
    "required": (field(OPTIONAL), field(NUMBER), {}),
    "nullable": (field(NUMBER, nullable=True), field(NUMBER), {"x": None}),
    "one_of narrowed": (field(TEXT, one_of=["a", "b"]), field(TEXT, one_of=["a"]), {"x": "b"}),
    "one_of added": (field(TEXT), field(TEXT, one_of=["a"]), {"x": "b"}),
    "min": (field(MONEY, min="9.00"), field(MONEY, min="10.00"), {"x": "9.50"}),
    "max": (field(NUMBER), field(NUMBER, max=0), {"x": 1}),
    "max_length": (field(TEXT, max_length=2), field(TEXT, max_length=0), {"x": "a"}),
    "pattern": (field(TEXT), field(TEXT, pattern="a"), {"x": "b"}),
    "digits": (field(MONEY), field(MONEY, digits=3), {"x": "10.00"}),
    "numbers": (field(MONEY, numbers=True), field(MONEY), {"x": 1}),
    "loose": (field(NUMBER, loose=True), field(NUMBER), {"x": "1"}),
    "precision": (field(TIME, precision="truncate"), field(TIME), {"x": "2026-01-31T10:00:00.123456789Z"}),
    "trim": (field(MONEY, trim=True), field(MONEY), {"x": " 1.00"}),
    "format removed": (field(DAY, format=["%d/%m/%Y", "iso"]), field(DAY), {"x": "2026-01-31"}),
    "items": (
        field({"type": "array"}, items="integer"),
        field({"type": "array"}, items=NUMBER | {"min": 1}),
        {"x": [0]},
    ),
    "unknown_fields": (KEEP, {}, {"y": 1}),
    "max_bytes": ({}, {"max_bytes": 5}, {}),
    "new rule": (field(NUMBER), rule("x > 0"), {"x": 1}),
    "severity": (rule("x > 0", severity="warn"), rule("x > 0"), {"x": 1}),
    "warning that fails": (field(NUMBER), rule("1 / x > 0", severity="warn"), {"x": 0}),
    "rule of a case": (cases(), cases(a={"rules": [{"name": "r", "reject_if": "id = 'A'"}]}), {"x": "a"}),
}
CHANGED = {
    "new required field": ({}, field(NUMBER), {}),
    "optional field that was kept": (KEEP, KEEP | field(OPTIONAL), {"x": "text"}),
    "optional field inside JSON": (
        field({"type": "json"}),
        {"fields": {"x": {"type": "json"}, "y": OPTIONAL | {"path": "x.y"}}},
        {"x": {"y": "text"}},
    ),
    "new member": (
        field({"type": "array"}, fields={"a": NUMBER}),
        field({"type": "array"}, fields={"a": NUMBER, "b": NUMBER}),
        {"x": [{"a": 1}]},
    ),
    "ambiguous format": (field(DAY), field(DAY, format=["%d/%m/%Y", "%m/%d/%Y"]), {"x": "03/01/2026"}),
    "two epochs": (
        field({"type": "timestamp"}, format="epoch_s"),
        field({"type": "timestamp"}, format=["epoch_s", "epoch_ms"]),
        {"x": 1769853600},
    ),
    "trim before a pattern": (field(TEXT, pattern=".+"), field(TEXT, pattern=".+", trim=True), {"x": " "}),
    "trim before a rule": (rule("x = 'a'") | field(TEXT), rule("x = 'a'") | field(TEXT, trim=True), {"x": " a"}),
    "trim of items before a rule": (
        rule("'a' IN UNNEST(x)") | field({"type": "array"}, items=TEXT),
        rule("'a' IN UNNEST(x)") | field({"type": "array"}, items=TEXT | {"trim": True}),
        {"x": [" a"]},
    ),
    "trim before a case's rule": (
        cases(a={"fields": {"y": TEXT}, "rules": [{"name": "r", "reject_if": "y = 'b'"}]}),
        cases(a={"fields": {"y": TEXT | {"trim": True}}, "rules": [{"name": "r", "reject_if": "y = 'b'"}]}),
        {"x": "a", "y": " b"},
    ),
    "trim before the cases": (
        cases("keep", a={"fields": {"y": NUMBER}}),
        cases("keep", a={"fields": {"y": NUMBER}}) | field(TEXT, trim=True),
        {"x": " a"},
    ),
    "condition": (rule("x > 1"), rule("x > 0"), {"x": 1}),
    "macro": (rule("m(x)") | {"macros": {"m(v)": "v > 1"}}, rule("m(x)") | {"macros": {"m(v)": "v > 0"}}, {"x": 1}),
    "field of a case": (cases(), cases(a={"fields": {"y": NUMBER}}), {"x": "a"}),
    "case that was kept": (cases("keep"), cases("keep", b={"fields": {"y": NUMBER}}), {"x": "b"}),
}
HARMLESS = {
    "optional field": ({}, field(OPTIONAL)),
    "anything, not compared": (KEEP, KEEP | field({"type": "json"}, required=False, compare=False)),
    "limit beside the choices": (field(NUMBER, one_of=[1, 2]), field(NUMBER, one_of=[2, 1], min=1)),
    "owner and reason": (field(TEXT), field(TEXT, owner="crm", reason="x", sensitive=True)),
    "rule renamed and respaced": (rule("x > 0"), rule("x>0", "s", message="no")),
    "trim beside a rule": (rule("id = 'a'") | field(TEXT), rule("id = 'a'") | field(TEXT, trim=True)),
    "warning": (field(NUMBER), rule("x > 0", severity="warn")),
    "case that was held": (cases(), cases(b={"fields": {"y": NUMBER}, "rules": [{"name": "r", "reject_if": "y > 0"}]})),
    "expect": ({}, {"expect": {"min_records": 5}}),
}


@pytest.mark.parametrize("name", [*NARROWED, *CHANGED])
def test_a_change_that_rejects_a_valid_record_needs_attention(name):
    old, new, record = (NARROWED | CHANGED)[name]
    assert [len(gate([record | {"id": "A"}], contract(1, keys)).accepted) for keys in (old, new)] == [1, 0]
    assert level(old, new) == "attention"


@pytest.mark.parametrize("name", [*NARROWED, *HARMLESS])
def test_a_change_that_takes_as_much_does_not(name):
    old, new = HARMLESS.get(name) or NARROWED[name][1::-1]
    assert level(old, new) == "info"


def test_what_one_record_cannot_show_needs_it_too():
    known = field(TEXT) | {"rules": [{"name": "r", "field": "x", "must_exist_in": "known.x"}]}
    assert level(*(known | {"lookups": {"known": {"file": name}}} for name in ("a.csv", "b.csv"))) == "attention"
    assert level({"on_invalid_peer": "accept"}, {}) == level({}, {"files": {"delimiter": ";"}}) == "attention"
    assert level({}, field(OPTIONAL, attribute="x")) == "attention"


def test_a_key_that_has_gone_from_a_lookups_file_needs_it(tmp_path):
    def in_folder(name, keys):
        known = {"rules": [{"name": "r", "field": "x", "must_exist_in": "known.x"}]}
        (folder := tmp_path / name).mkdir()
        (folder / "c.yaml").write_text(
            contract(1, field(TEXT) | known | {"lookups": {"known": {"file": "k.csv"}}}).text
        )
        if keys:
            (folder / "k.csv").write_text("\n".join(["x", *keys]))
        return load_contract(folder / "c.yaml")

    more, fewer, absent = in_folder("more", "ab"), in_folder("fewer", "a"), in_folder("absent", "")
    assert [(one["level"], one["message"]) for one in contract_diff(more, fewer)["findings"]] == [
        ("attention", "the rule r can reject records that were valid, since the lookup known has lost 1 of its keys")
    ]
    assert [contract_diff(old, more)["level"] for old in (more, fewer, absent)] == ["none"] * 3
