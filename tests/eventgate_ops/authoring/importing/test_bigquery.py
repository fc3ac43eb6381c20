from tests.eventgate.checking.rules.cases import reasons


def test_a_bigquery_schema(imported):
    columns = [
        {"name": "n", "type": "INT64", "mode": "REQUIRED"},
        {"name": "price", "type": "NUMERIC", "precision": "10", "scale": "2"},
        {"name": "huge", "type": "BIGNUMERIC"},
        {"name": "local", "type": "DATETIME"},
        {"name": "_run_id", "type": "STRING", "policyTags": {"names": ["personal"]}},
        {"name": "to", "type": "RECORD", "fields": [{"name": "city", "type": "STRING", "mode": "REQUIRED"}]},
        {"name": "lines", "type": "RECORD", "mode": "REPEATED", "fields": [{"name": "day", "type": "DATE"}]},
    ]
    contract, lost = imported({"schema": {"fields": columns}, "tableConstraints": {"primaryKey": {"columns": ["n"]}}})
    assert {field.column: str(field.column_type) for field in contract.fields} == {
        "n": "integer",
        "price": "decimal(10,2)",
        "huge": "decimal(38,18)",
        "local": "string",
        "field_run_id": "string",
        "to_city": "string",
        "lines": "array<day date>",
    }
    assert [where for where, _ in lost] == ["huge", "local", "to"]
    assert contract.field("_run_id").sensitive
    assert reasons(contract, {"n": 1, "price": 1.5, "to": None}) == [[]]
    assert imported(columns, "--identity", "n")[0].hash == contract.hash


def test_it_reads_the_tables_own_exports(imported, eventgate, tmp_path):
    types = {"id": "INT64", "price": "NUMERIC", "ratio": "FLOAT64", "at": "TIMESTAMP", "ok": "BOOL"}
    contract, _ = imported([{"name": name, "type": type_, "mode": "REQUIRED"} for name, type_ in types.items()])
    assert "NaN or infinite is rejected" in contract.text
    (tmp_path / "c.yaml").write_text(contract.text)
    (tmp_path / "a.json").write_text(
        '{"id":"7","price":"9.5","ratio":1e-07,"at":"2026-01-02 08:15:31.25 UTC","ok":true}\n'
    )
    (tmp_path / "b.csv").write_text("id,price,ratio,at,ok\n7,9.5,1e-07,2026-01-02 08:15:31.250000 UTC,true\n")
    counts = eventgate("run", "a.json", "b.csv", "--contract", "c.yaml", "--dry-run", "--json").json
    assert (counts["acceptedEvents"], counts["duplicateRecords"]) == (1, 1)
