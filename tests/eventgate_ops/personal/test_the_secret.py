from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import grpc
import pytest
from google.cloud import secretmanager

from eventgate import InvalidInput
from pipeline import main
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import PROTECTED, SECRET, customer
from tests.pipeline.launch import DATAFLOW, STREAM
from tests.support import deliver, states, write_lines
from transforms import Gate

VERSION = "projects/p/secrets/s/versions/1"


def kept_at(reference):
    Path("moved.yaml").write_text(PROTECTED.replace("env:EVENTGATE_SECRET", reference))
    return "moved.yaml"


@pytest.fixture
def secret_manager(monkeypatch):
    def access(request, context):
        if request.name != VERSION:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "Permission denied")
        return secretmanager.AccessSecretVersionResponse(name=VERSION, payload={"data": SECRET.encode()})

    handler = grpc.unary_unary_rpc_method_handler(
        access,
        secretmanager.AccessSecretVersionRequest.deserialize,
        secretmanager.AccessSecretVersionResponse.serialize,
    )
    service = "google.cloud.secretmanager.v1.SecretManagerService"
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, {"AccessSecretVersion": handler})]
    )
    monkeypatch.setenv("SECRET_MANAGER_EMULATOR_HOST", f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    yield
    server.stop(0)


def test_the_secret_can_move_between_a_variable_a_file_and_secret_manager(store, eventgate, secret_manager):
    Path("key.txt").write_text(f"\ufeff{SECRET}\r\n")
    for number, reference in enumerate(["env:EVENTGATE_SECRET", "file:key.txt", f"sm://{VERSION}"]):
        write_lines(Path(f"{number}.jsonl"), [customer("A", attempt=number)])
        assert eventgate("run", f"{number}.jsonl", "--contract", kept_at(reference)).status == 0
    assert sorted(states(store).values()) == ["accepted", "duplicate", "duplicate"]

    denied = eventgate("run", "0.jsonl", "--contract", kept_at("sm://projects/p/secrets/other/versions/1"))
    assert denied.status == 2 and "Permission denied" in denied.err


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "set the environment variable"), ("short", "fewer than 32"), (SECRET[::-1], "not this store's secret")],
)
def test_a_missing_or_wrong_secret_stops_a_command_before_it_writes(store, eventgate, monkeypatch, text, message):
    deliver(store, {"a": customer("A"), "bad": b"{"}, "protected.yaml")
    write_lines(Path("in.jsonl"), [customer("B")])
    Path("next.yaml").write_text(PROTECTED.replace("version: 1", "version: 2"))
    before = Path(store.address).read_bytes()
    monkeypatch.setenv("EVENTGATE_SECRET", text)
    for command in (
        ("run", "in.jsonl"),
        ("run", "in.jsonl", "--contract", "next.yaml"),
        ("run", "in.jsonl", "--dry-run"),
        ("stream", "--subscription", "projects/p/subscriptions/s"),
        ("setup", "--contract", "next.yaml"),
        ("migrate", "next.yaml", *applying()),
        ("replay", "--all", *applying()),
        ("evidence", "bad", "--unmasked"),
        ("rejections", "--export", "out.jsonl"),
        ("erase", "--field", "email", "--values", "in.jsonl", *applying()),
    ):
        outcome = eventgate(*command)
        assert (outcome.status, message in outcome.err) == (2, True), (command, outcome.err)
    assert Path(store.address).read_bytes() == before and not Path("out.jsonl").exists()


def test_the_run_team_and_ci_need_no_secret(store, eventgate, monkeypatch):
    deliver(store, {"a": customer("A"), "bad": customer("B", amount="x")}, "protected.yaml")
    Path("tested.yaml").write_text(f"{PROTECTED}examples: [{{record: {customer('A').decode()}, expect: accepted}}]")
    monkeypatch.delenv("EVENTGATE_SECRET")
    for command in (
        ("status",),
        ("rejections", "--export", "out.csv"),
        ("discard", "--record", "bad", *applying()),
        ("settle",),
        ("report",),
        ("verify",),
        ("audit",),
        ("contract", "test", "tested.yaml"),
        ("generate", "--records", 5, "--contract", "protected.yaml"),
    ):
        assert (outcome := eventgate(*command)).status == 0, (command, outcome.err)
    with pytest.raises(InvalidInput, match="EVENTGATE_SECRET"):
        Gate("protected.yaml")


def test_a_job_is_not_launched_without_the_stores_secret_where_workers_can_read_it(bigquery, eventgate, monkeypatch):
    with pytest.raises(InvalidInput, match="Secret Manager"):
        main.build([*DATAFLOW, STREAM, "--contract=protected.yaml"])
    address = f"bq://{bigquery.dataset()}"
    eventgate("setup", "--store", address, "--contract", "protected.yaml")
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET[::-1])
    with pytest.raises(InvalidInput, match="not this store's secret"):
        main.build([STREAM, f"--store={address}", "--contract=protected.yaml"])


def test_evidence_that_was_altered_or_moved_to_another_record_is_not_shown(store, eventgate):
    deliver(store, {"a": b"first", "b": b"second", "c": b"third"}, "protected.yaml")
    with duckdb.connect(store.address) as connection:
        other = "(SELECT payload FROM rejections WHERE record_id = 'c')"
        connection.execute(f"UPDATE rejections SET payload = {other} WHERE record_id = 'a'")
        connection.execute("UPDATE rejections SET payload = payload || 'x'::BLOB WHERE record_id = 'b'")
    for record in "ab":
        outcome = eventgate("evidence", record, "--unmasked")
        assert outcome.status == 3 and "has been altered" in outcome.err
    assert eventgate("evidence", "c", "--unmasked", "--json").json["payload"] == "third"
