import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eventgate import load_contract
from eventgate.store import open_store
from eventgate_ops.schema.held_drift import SAMPLE_RECORDS, held_drift
from tests.eventgate_ops.schema.sales import changes, contract, sale
from tests.support import deliver, write_lines

HEADER = "pedido;Data_Pedido;valor;telefone"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Sales\n\n{HEADER}\nA;2026-01-02;1.50;x\n", []),
        (f"{HEADER};canal\nA;2026-01-02;1,50;x;\n", [("changed-type", "valor"), ("new-column", "canal")]),
        ("pedido,data_pedido,valor\nA,2026-01-02,1.50\n", [("removed-column", "telefone")]),
        ("pedido,data_pedido,valor,canal\n", [("removed-column", "telefone"), ("new-column", "canal")]),
    ],
)
def test_csv(eventgate, tmp_path, text, expected):
    (tmp_path / "day.csv").write_text(text)
    outcome = eventgate("drift", "day.csv", "--contract", contract(tmp_path), "--json")
    assert ([found[1:] for found in changes(outcome)], outcome.status) == (expected, int(bool(expected)))


def test_parquet_gives_its_declared_type(eventgate, tmp_path):
    pq.write_table(pa.table({"pedido": ["A"], "data_pedido": ["2026-01-02"], "VALOR": [1.5]}), tmp_path / "d.parquet")
    found = eventgate("drift", "d.parquet", "--contract", contract(tmp_path), "--json").json["findings"]
    assert [(one["field"], one["arrivingType"]) for one in found] == [("telefone", None), ("valor", "float")]


def test_members_of_arrays_and_optional_fields(eventgate, tmp_path):
    optional = {"type": "string", "required": False}
    fields = {"itens": {"type": "array", "fields": {"n": {"type": "integer"}}}, "nota": optional, "cupom": optional}
    write_lines(tmp_path / "d.jsonl", [sale("A", itens=[{"n": "1", "cor": "x"}], nota="a"), sale("B", itens=[]), b"{"])
    assert changes(eventgate("drift", "d.jsonl", "--contract", contract(tmp_path, 1, fields), "--json")) == [
        ("attention", "removed-column", "cupom"),
        ("attention", "changed-type", "itens.n"),
        ("info", "new-column", "itens.cor"),
    ]


def test_a_rare_change_shows_among_many_and_estimates_are_marked(tmp_path):
    store, strict = open_store(str(tmp_path / "s.duckdb")), contract(tmp_path, unknown_fields="reject", consumers={})
    deliver(store, [*(sale(f"N{n}", canal="web") for n in range(3000)), sale("A", valor=1.5), b"{"], strict)
    found = held_drift(store)
    assert found["sampled"] and found["recordsRead"] <= SAMPLE_RECORDS and found["openRejections"] == 3002
    assert [(one["level"], one["field"], one["records"], one["estimated"]) for one in found["findings"]] == [
        ("attention", "canal", 3000, True),
        ("attention", "valor", 1, False),
    ]
    assert found["findings"][1]["consumersStatus"] == "unverified"


def test_a_bad_value_is_not_drift(eventgate, tmp_path):
    deliver(open_store("payments.duckdb"), [b'{"eventId": "a b", "amount": "1.5", "currency": "GBP"}'])
    assert eventgate("drift", "--json").json["findings"] == []


def test_a_table_and_a_dataset(bigquery, eventgate, tmp_path):
    dataset, given = bigquery.dataset(), ("--contract", contract(tmp_path), "--json")
    sql = bigquery.client.query_and_wait
    sql(f"CREATE TABLE `{dataset}.sales` (pedido STRING, data_pedido STRING, valor NUMERIC, canal STRUCT<id INT64>)")
    sql(f"CREATE TABLE `{dataset}.shops` (id INT64)")
    expected = [
        ("attention", "changed-type", "data_pedido"),
        ("attention", "removed-column", "telefone"),
        ("info", "new-column", "canal.id"),
    ]
    assert changes(eventgate("drift", f"bq://{dataset}.sales", *given)) == expected
    assert changes(eventgate("drift", f"bq://{dataset}", *given)) == [*expected, ("info", "new-table", "shops")]
    assert eventgate("drift", f"bq://{dataset}", "--save-baseline", "base.json").status == 0
    assert json.loads((tmp_path / "base.json").read_text())["shops"] == {"id": "INT64"}
    sql(f"DROP TABLE `{dataset}.sales`")
    gone = eventgate("drift", f"bq://{dataset}", "--baseline", "base.json", *given)
    assert (changes(gone), len(gone.json["findings"][0]["consumers"])) == ([("attention", "removed-table", "sales")], 3)


def test_a_new_store_has_no_drift(address, eventgate, tmp_path):
    open_store(address).setup(load_contract(contract(tmp_path)))
    assert changes(eventgate("drift", address, "--json")) == []


def test_a_store_is_compared_with_its_own_definition(eventgate, tmp_path):
    deliver(open_store("sales.duckdb"), [sale("A")], contract(tmp_path))
    with duckdb.connect("sales.duckdb") as connection:
        connection.execute("ALTER TABLE accepted DROP COLUMN telefone")
    assert eventgate("drift", "sales.duckdb", "--json").json["findings"][0]["consumers"] == ["call-centre"]


def test_two_versions(eventgate, tmp_path):
    consumers = {"all": "SELECT * EXCEPT (telefone) FROM telefone.events", "broken": "SELECT FROM WHERE ("}
    v1 = contract(tmp_path, consumers=consumers)
    fields = {"telefone": None, "valor": {"type": "float"}, "canal": {"type": "string", "required": False}}
    outcome = eventgate("contract", "diff", v1, contract(tmp_path, 2, fields, consumers=consumers), "--json")
    assert outcome.status == 1
    assert [(one["change"], one["consumers"], one["consumersStatus"]) for one in outcome.json["findings"]] == [
        ("new-column", [], None),
        ("removed-column", [], "unverified"),
        ("changed-type", ["all"], "unverified"),
    ]
    assert eventgate("contract", "diff", v1, v1).status == 0


@pytest.mark.parametrize(
    ("keys", "value", "advice"),
    [
        ({"type": "integer"}, "3", "set `loose: true` in a new version, and replay"),
        (
            {"type": "array", "fields": {"n": {"type": "boolean"}}},
            [{"n": "t"}],
            "`loose: true` in a new version, and replay",
        ),
        ({"type": "decimal", "scale": 2}, 1250, "not in cents"),
        ({"type": "decimal", "scale": 2}, "5.500", "does not mean thousands"),
        ({"type": "timestamp"}, "2026-01-01T10:00:00.1234567Z", "finer than a microsecond"),
        ({"type": "integer"}, "007", "declare the new form and migrate"),
        ({"type": "integer", "pattern": "[0-9]+"}, 3.0, "declare the new form and migrate"),
    ],
)
def test_loose_is_suggested_where_it_would_accept_what_is_held(tmp_path, keys, value, advice):
    store = open_store(str(tmp_path / "s.duckdb"))
    deliver(store, [sale("A", x=value)], contract(tmp_path, 1, {"x": keys}))
    (found,) = (one for one in held_drift(store)["findings"] if one["change"] == "changed-type")
    assert found["message"].endswith(advice)
