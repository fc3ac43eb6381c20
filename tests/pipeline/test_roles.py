"""What each role's commands ask of BigQuery, held against what Terraform grants. The emulator enforces no rights."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from google.cloud.bigquery import Client

from eventgate import load_contract
from eventgate.store import open_store
from eventgate.store.facts import FACTS
from eventgate.store.settled_tables import FOR_CONSUMERS
from eventgate_ops.settling.settle import settle
from tests.support import ROOT, deliver, payment

FOUNDATION = ROOT / "templates/terraform/foundation"
READABLE = {
    role: {name.partition("/")[2] for name in names}
    for role, names in json.loads((FOUNDATION / "readable.json").read_text()).items()
}
WRITES = re.compile(r"\b(INSERT INTO|UPDATE|DELETE FROM|MERGE|CREATE|ALTER|DROP|TRUNCATE) ")
COMMANDS = {
    "run_team": [
        "status",
        "status --since 1d",
        "health",
        "health --at 1s",
        "health --contract expecting.yaml",
        "rejections --since 2h --export pending.csv",
        "report --since 1d",
        "verify",
        "runs list",
        "audit",
    ],
    "evidence_readers": ["evidence bad --unmasked", "rejections --all --export fix.jsonl", "drift"],
}


def names_in(sql):
    return set(re.findall(r"`test-project`\.`\w+`\.`(\w+)`", sql))


@pytest.fixture(scope="module")
def store(bigquery):
    store = open_store(f"bq://{bigquery.dataset()}")
    deliver(store, {"good": payment("A"), "bad": payment("B", "x")})
    settle(store)
    relation = store.database.table_id
    body = (FOUNDATION / "record_view.sql").read_text().replace("${audit}", relation("audit"))
    arguments = json.loads(re.search(r'for_each = (\["view_action.*])', (FOUNDATION / "access.tf").read_text())[1])
    signature = ", ".join(f"{name} STRING" for name in arguments)
    bigquery.client.query_and_wait(f"CREATE PROCEDURE `{relation('record_view')}`({signature}) {body}")
    return store


@pytest.fixture
def asked(store, monkeypatch):
    """By method of Google's client, the first argument of each call."""
    calls = defaultdict(list)

    def noting(name, method):
        return lambda client, first, *more, **options: (
            calls[name].append(first) or method(client, first, *more, **options)
        )

    for name in ("query_and_wait", "query", "list_rows", "create_table", "load_table_from_file", "insert_rows_json"):
        monkeypatch.setattr(Client, name, noting(name, getattr(Client, name)))
    return calls


@pytest.mark.parametrize(("role", "command"), [(role, one) for role, listed in COMMANDS.items() for one in listed])
def test_a_command_stays_within_its_role(store, asked, eventgate, role, command):
    Path("expecting.yaml").write_text(load_contract("payments").text + "expect: {fresh_within: 1h, min_records: 1}\n")
    result = eventgate(*command.split(), "--store", store.address)
    assert result.status in (0, 1), result.err
    assert asked.keys() <= {"query_and_wait", "list_rows"}
    assert not [sql for sql in asked["query_and_wait"] if WRITES.search(sql)]
    read = names_in(" ".join(asked["query_and_wait"])) | {name.rpartition(".")[2] for name in asked["list_rows"]}
    if role == "run_team":  # an evidence reader may read the whole dataset
        assert read and read <= READABLE[role]


def test_a_resolver_stays_within_the_dataset_and_the_work_bucket(store, asked, eventgate, bucket):
    bucket["contracts/c.yaml"] = load_contract("payments").text.encode()
    Path("values.txt").write_text("nobody")
    change = "--apply --note why --reference"
    for command in (
        f"replay --all --contract gs://b/contracts/c.yaml {change} R1",
        f"discard --reason payload-syntax {change} R2",
        f"erase --field eventId --values values.txt {change} R3",
        f"migrate gs://b/contracts/c.yaml {change} R4",
        "recover",
        "runs pause",
    ):
        assert eventgate(*command.split(), "--store", store.address).status == 0, command
    datasets = re.findall(r"`([\w-]+)`\.`(\w+)`\.", " ".join(asked["query_and_wait"]))
    datasets += [(table.project, table.dataset_id) for table in asked["create_table"]]
    assert set(datasets) == {(store.database.project, store.database.dataset)} and bucket.keys() == {"contracts/c.yaml"}


def test_the_docs_give_each_role_those_commands():
    page = (ROOT / "docs/deployment.md").read_text()
    for role, commands in COMMANDS.items():
        row = re.search(rf"^\| `{role}` \|(.*)", page, re.MULTILINE)[1]
        assert set(re.findall(r"`([a-z]+)[ `]", row)) == {command.split()[0] for command in commands}


def test_a_look_at_evidence_is_audited_though_its_reader_cannot_write(store, bigquery):
    store.record_view("view-evidence", "it's me", "{}")
    assert store.audit.entries(actor="it's me")[0]["action"] == "view-evidence"
    with pytest.raises(Exception, match="only a look at payloads"):
        store.record_view("replay", "me", "{}")


def test_consumers_can_read_all_that_events_between_does(store, asked):
    store.repair(store.catalog())
    script = next(sql for sql in asked["query_and_wait"] if "TABLE FUNCTION" in sql)
    assert (
        names_in(script.partition("TABLE FUNCTION")[2]) | {"events", "totals", *FOR_CONSUMERS} == READABLE["consumers"]
    )


def test_no_role_without_evidence_can_read_a_payload(store):
    for name in (READABLE["run_team"] | READABLE["consumers"]) - {"events_between"}:
        assert not store.database.columns(name).keys() & {"payload", "attributes", "read_as", "correction"}, name


def test_a_store_without_the_views_of_facts_answers_alike(store, bigquery, eventgate):
    for name in FACTS:
        bigquery.client.delete_table(store.database.table_id(name))
    assert eventgate("rejections", "--since", "1d", "--store", store.address, "--json").json["openRecords"] == 1
