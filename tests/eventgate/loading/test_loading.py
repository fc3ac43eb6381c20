import pickle

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventgate import InvalidInput
from eventgate.contract import spec
from eventgate.loading import load_contract, parse_contract

BASE = "name: c\nversion: 1\nidentity: id\nfields:\n  id: {type: string}\n"
ALIASES = "".join(f"  a{i}: &a{i} [{', '.join([f'*a{i - 1}' if i else 'x' * 99] * 9)}]\n" for i in range(12))


def test_the_hash_of_payments_is_pinned():
    assert load_contract("payments").hash == "46d13d054a5f199de5816b36a29720871ae52ff1a0265b63b0b7175f5e7b3bd9"


def test_the_hash_follows_meaning_alone():
    rule = "rules: [{name: r, reject_if: id = 'a'%s}]"
    plain = parse_contract(BASE + rule % "").hash
    assert parse_contract("# note\n" + BASE + "owner: team\n" + rule % ", message: No").hash == plain
    assert parse_contract(BASE + "files: {encoding: utf-8}\nmax_bytes: 1048576\n" + rule % "").hash == plain
    assert parse_contract(BASE + rule % ", severity: warn").hash != plain


def test_a_contract_travels_with_its_included_macros(tmp_path):
    (tmp_path / "m.yaml").write_text("macros: {empty(x): x = ''}")
    (tmp_path / "c.yaml").write_bytes(f"\ufeff{BASE}macros: {{include: m.yaml}}".replace("\n", "\r\n").encode())
    shipped = pickle.dumps(load_contract(tmp_path / "c.yaml"))
    (tmp_path / "m.yaml").unlink()
    assert pickle.loads(shipped).macros == {"empty(x)": "x = ''"}


def test_yaml_guesses_nothing():
    contract = parse_contract(BASE + "  2024: {type: string, one_of: [NO, 007, 1e3, 12:30]}\n  preço: {type: date}")
    assert contract.field("2024").spec.one_of == ["NO", "007", "1e3", "12:30"]
    assert [field.column for field in contract.fields] == ["id", "_2024", "preco"]


@pytest.mark.parametrize(
    ("added", "key", "fix"),
    [
        ("  x: string", "fields.x", "{type: string}"),
        ("  x: {type: text}", "fields.x.type", "use one of"),
        ("  x: {type: string, requird: false}", "fields.x.requird", "did you mean required"),
        ("  x: {type: string, required: no}", "fields.x.required", "bool"),
        ("  x: {type: decimal}", "fields.x.scale", "scale: 2"),
        ("  x: {type: minor_units, scale: 2, digits: 19}", "fields.x.digits", "decimal"),
        ("  x: {type: string, min: 1}", "fields.x.min", "remove it"),
        ("  x: {type: integer, min: 2, max: 1}", "fields.x.min", "swap"),
        ("  x: {type: integer, one_of: [1.5]}", "fields.x.one_of", "write it"),
        ("  x: {type: string, pattern: '(?=a)'}", "fields.x.pattern", "RE2"),
        ("  x: {type: timestamp, format: '%d/%m/%Y'}", "fields.x.format", "timezone"),
        ("  x: {type: timestamp, timezone: Mars/Base}", "fields.x.timezone", "Europe/London"),
        ("  x: {type: array}", "fields.x", "items"),
        ("  x: {type: array, items: text}", "fields.x.items", "use one of"),
        ("  x: {type: array, fields: {y: {type: decimal}}}", "fields.x.fields.y.scale", "scale: 2"),
        ("  x: {type: string, path: id.a}", "fields.x", "read each value once"),
        ("  x: {type: string, reason: peer-invalid}", "fields.x.reason", "choose another"),
        ('  x: {type: string, reason: "a\\n"}', "fields.x.reason", "letters"),
        ("  ID: {type: string}", "fields.ID", "set `column`"),
        ("  _extra: {type: string}", "fields._extra", "`column`"),
        ("event_time: id", "event_time", "date, timestamp"),
        ("totals: {sum: nope}", "totals.sum", "use one of id"),
        ("resolve_within: soon", "resolve_within", "7d"),
        ("unknown_fields: ignore", "unknown_fields", "keep"),
        ("files: {encoding: klingon}", "files.encoding", "utf-8"),
        ("files: {delimiter: '\"'}", "files.delimiter", "use a character"),
        ("rule: []", "rule", "did you mean rules"),
        ("rules: [{name: r}]", "rules.r", "reject_if"),
        ("rules: [{name: r, reject_if: id = '', severity: error}]", "rules[0].severity", "warn"),
        ("rules: [{name: rule-error, reject_if: id = ''}]", "rules.rule-error.name", "choose another"),
        ("rules: [{name: r, reject_if: id = ''}, {name: r, reject_if: id = ''}]", "rules.r.name", "rename"),
        ("rules: [{name: r, must_exist_in: a.b}]", "rules.r.field", "use one of id"),
        ("rules: [{name: r, field: id, must_exist_in: a}]", "rules.r.must_exist_in", "lookup.column"),
        ("rules: [{name: r, field: id, must_exist_in: a.b}]", "rules.r.must_exist_in", "declare it"),
        ("lookups: {a: {}}", "lookups.a", "exactly one"),
        ("lookups: {a: {table: 'a.b`'}}", "lookups.a.table", "project.dataset.table"),
        ("lookups: {a: {file: 'ftp://a/b'}}", "lookups.a.file", "gs://"),
        ("macros: {include: [absent.yaml]}", "macros.include", "give a path"),
        ("examples: [{record: {id: a}}]", "examples[0].expect", "add it"),
        ("examples: [{record: {id: a}, expect: good}]", "examples[0].expect", "accepted"),
        ("examples: [{record: {id: a}, expect: accepted, reasons: [a]}]", "examples[0].reasons", "remove"),
    ],
)
def test_a_mistake_is_refused_with_the_file_the_key_and_a_fix(added, key, fix):
    with pytest.raises(InvalidInput) as refusal:
        parse_contract(BASE + added, "c.yaml")
    assert str(refusal.value).startswith(f"c.yaml: {key}: ")
    assert fix in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "is a YAML mapping"),
        (b"name: [", "line 1"),
        (b"name: a\nname: b", "line 2: the key 'name' is repeated"),
        (b"name: \xe9", "save it as UTF-8"),
        (b"name: \x00", "control characters"),
        (b"name: !!bool maybe", "tags"),
        (b"name: !!timestamp x", "tags"),
        (b'name: "\\ud800"', "surrogate"),
        (b"name: &a [*a]", "aliases"),
        pytest.param(f"examples:\n{ALIASES}".encode(), "aliases", id="aliases"),
        pytest.param(b"[" * 2000, "too deeply", id="deep"),
        pytest.param(b"#" * (2**20 + 1), "1 MiB", id="large"),
    ],
)
def test_a_file_that_is_no_contract(tmp_path, data, expected):
    (tmp_path / "c.yaml").write_bytes(data)
    with pytest.raises(InvalidInput, match=rf"c\.yaml.*{expected}"):
        load_contract(tmp_path / "c.yaml")


VALUES = st.sampled_from(
    [None, True, 0, -1, 2, 10**30, 0.5, "", "id", "x", "%", "\0", "array", "1h", "UTC", [], ["id"], [[]], {}, {"a": 1}]
)
TYPES = ["string", "integer", "decimal", "minor_units", "float", "boolean", "date", "timestamp", "json", "array"]


def keys_of(kind, most):
    return st.dictionaries(st.sampled_from(kind.__struct_fields__), VALUES, max_size=most)


@given(st.sampled_from(TYPES), keys_of(spec.FieldSpec, 2), keys_of(spec.ContractSpec, 1))
@settings(max_examples=400)
def test_any_keys_load_or_are_refused(type_, field, top):
    written = {"name": "c", "version": 1, "identity": "id"}
    written["fields"] = {"id": {"type": "string"}, "x": {"type": type_} | field}
    try:
        assert len(parse_contract(msgspec.json.encode(written | top).decode(), "c.yaml").hash) == 64
    except InvalidInput as error:
        assert str(error).startswith("c.yaml: ")
