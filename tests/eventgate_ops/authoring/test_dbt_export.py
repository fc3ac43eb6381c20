"""`contract export --to dbt`, built and tested by dbt itself. One project holds all stores, since dbt is slow."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import yaml

from eventgate.store import open_store
from eventgate_ops.settling.settle import settle
from tests import feeds, shipments
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.neighbours import shell
from tests.support import deliver

AWKWARD = ["it's", "{{ 1 / 0 }}", "{% endraw %}{#", "a\\b\r\nc", "é@x", "ref('x')"]
ODD = {
    "name": "odd-one",
    "version": 2,
    "description": " ".join(AWKWARD),
    "owner": "{{ env_var('NOT_SET') }}",
    "identity": "order",
    "expect": {"fresh_within": "90s"},
    "fields": {
        "order": {"type": "string", "pattern": "[a-z{%]{1,3}"},
        "{{ kind }}": {"type": "string", "one_of": AWKWARD},
        "fee": {"type": "minor_units", "scale": 2, "one_of": ["1.50"]},
        "rate": {"type": "decimal", "scale": 8, "one_of": ["0.00000001"]},
        "at": {"type": "timestamp", "one_of": ["2026-01-31T11:00+01:00"]},
        "on": {"type": "boolean", "one_of": [True]},
        "who": {"type": "string", "one_of": ["private"], "sensitive": True},
    },
}


def deliver_odd(store):
    """An earlier version's row has none of the present one's fields."""
    first = {"version": 1, "fields": {"order": ODD["fields"]["order"]}}
    Path("odd-1.yaml").write_text(json.dumps(ODD | first))
    Path("odd.yaml").write_text(json.dumps(ODD))
    rest = {"fee": "1.50", "rate": "0.00000001", "at": "2026-01-31T10:00Z", "on": True, "who": "private"}
    records = [{"order": name, "{{ kind }}": kind, **rest} for name, kind in zip("abcdef", AWKWARD, strict=True)]
    then = datetime.now(UTC) - timedelta(hours=1)
    deliver(store, [b'{"order": "old"}'], "odd-1.yaml", received_at=then)
    deliver(store, [json.dumps(record).encode() for record in records], "odd.yaml", received_at=then)


def results(file="run_results.json"):
    found = json.loads(Path("target", file).read_text())["results"]
    return {re.sub(r"\.[0-9a-f]{10}$", "", one["unique_id"]).split(".", 2)[2]: one["status"] for one in found}


def test_dbt_builds_and_tests_the_export_against_stores(eventgate, tmp_path, monkeypatch):
    Path("customers.yaml").write_text(PROTECTED)
    avro = shipments.contract_file(tmp_path, "avro")
    with monkeypatch.context() as patch:
        patch.setenv("EVENTGATE_SECRET", SECRET)
        deliver(open_store("customers.duckdb"), [customer("A", card="4111")], "customers.yaml")
    deliver(open_store("shop.duckdb"), [feeds.paid("e1"), feeds.signup("e2")], feeds.SHOP)
    deliver(open_store("cdc.duckdb"), [feeds.change("c", 1, 1), feeds.change("u", 1, 2, name="Bo")], feeds.CHANGES)
    deliver(open_store("avro.duckdb"), [shipments.WRITERS["avro"](shipments.shipment(1))], avro)
    settle(open_store("avro.duckdb"))
    deliver_odd(open_store("odd.duckdb"))
    contracts = {
        "customers": "customers.yaml",
        "shop": feeds.SHOP,
        "cdc": feeds.CHANGES,
        "avro": avro,
        "odd": "odd.yaml",
    }
    for name, contract in contracts.items():
        table = ("--table", "settled_events") * (name == "avro")
        assert eventgate("contract", "export", contract, "--to", "dbt", "--store", f"{name}.duckdb", *table).status == 0
    exported = "".join(path.read_text() for path in Path("models").rglob("*.*"))
    assert not any(text in exported for text in ("private", "card", "ada@"))

    attach = [{"path": f"{name}.duckdb", "read_only": True} for name in contracts]
    output = {"type": "duckdb", "path": "out.duckdb", "attach": attach}
    Path("profiles.yml").write_text(json.dumps({"p": {"target": "t", "outputs": {"t": output}}}))
    Path("dbt_project.yml").write_text("{name: p, profile: p, models: {+materialized: table}}")
    with duckdb.connect("shop.duckdb") as connection:  # so that one test has something to find
        row = connection.sql("FROM accepted WHERE id = 'e2'").to_arrow_table().to_pylist()[0]
        connection.execute(
            f"UPDATE accepted SET {next(name for name in row if row[name] == 'pro')} = 'gold' WHERE id = 'e2'"
        )
    built = shell("dbt build", with_dbt=True)
    assert Path("target/run_results.json").exists() and "deprecat" not in built.stdout.lower(), built.stdout[-4000:]
    statuses = results()
    assert {name: status for name, status in statuses.items() if status not in ("pass", "success")} == {
        "shop_events__signups__plan__accepted_values": "fail",
        "stg_shop_events__signups": "skipped",
    }, built.stdout[-4000:]
    assert sum(name.startswith("odd_one__") for name in statuses) == 13
    with duckdb.connect("out.duckdb") as connection:
        assert connection.sql("SELECT count(*) FROM stg_odd_one__events").fetchall() == [(7,)]
        assert connection.sql("SELECT name, _stale FROM stg_customer_changes__latest").fetchall() == [("Bo", False)]
        assert connection.sql("SELECT currency FROM stg_shop_events__events_order_paid").fetchall() == [("EUR",)]
        assert connection.sql("SELECT length(email) FROM stg_customers__events").fetchall() == [(64,)]
    source = json.loads(Path("target/manifest.json").read_text())["sources"]["source.p.odd_one.events"]
    assert source["source_description"] == ODD["description"].replace("\r", "")
    assert "`[a-z{%]{1,3}`" in source["columns"]["order"]["description"]

    shell("dbt source freshness", with_dbt=True)
    fresh = results("sources.json")
    assert (fresh.pop("odd_one.events"), list(fresh.values())) == ("error", ["pass"] * 4)


def test_on_bigquery_the_models_and_tests_read_the_settled_table(bigquery, eventgate):
    deliver_odd(store := open_store(f"bq://{bigquery.dataset()}"))
    settle(store)
    exported = eventgate("contract", "export", "odd.yaml", "--to", "dbt", "--store", store.address, "--json")
    properties, model = (Path(name).read_text() for name in exported.json["files"])
    (source,) = yaml.safe_load(properties)["sources"]
    (table,) = source["tables"]
    assert (table["name"], list(table["config"]["freshness"])) == ("settled_events", ["warn_after"])
    relation = f"`{source['database']}`.`{source['schema']}`.`{table['name']}`"
    model = model.replace("{{ source('odd_one', 'settled_events') }}", relation)
    listed = [
        f"`{column['name']}` IN ({', '.join(test['accepted_values']['arguments']['values'])})"
        for column in table["columns"]
        for test in column.get("data_tests", ())
        if "accepted_values" in test
    ]
    rows = list(bigquery.client.query_and_wait(f"{model} WHERE {' AND '.join(listed)}"))
    assert (len(listed), len(rows)) == (5, 6) and list(rows[0].keys()) == [one["name"] for one in table["columns"]]


def test_another_export_replaces_only_its_own_files(eventgate, tmp_path):
    def export(contract):
        return eventgate("contract", "export", contract, "--to", "dbt", "--output", "out", "--json")

    export(feeds.with_refunds(tmp_path / "v2.yaml"))
    Path("out/mine.sql").write_text(Path("out/stg_shop_events__events.sql").read_text())
    assert export(feeds.SHOP).json["removed"] == ["out/stg_shop_events__events_order_refunded.sql"]
    Path("out/stg_shop_events__events.sql").write_text("select 1")
    refused = export(feeds.SHOP)
    assert refused.status == 2 and "is not from an export" in refused.err and Path("out/mine.sql").exists()
    assert (
        "give another --output" in eventgate("contract", "export", "payments", "--to", "dbt", "--output", "v2.yaml").err
    )
    assert (
        "write bq://project.dataset"
        in eventgate("contract", "export", "payments", "--to", "dbt", "--store", "bq://x").err
    )
