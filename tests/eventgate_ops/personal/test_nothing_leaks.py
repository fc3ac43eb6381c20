"""Marked values go through every way in. Then all that is left behind is searched, and the same on a control.

The control is then erased, and searched again.
"""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import apache_beam as beam
import pytest

from eventgate import RunFailed, load_contract
from eventgate.store import Store, open_store
from eventgate.store.bigquery import append
from eventgate.store.overflow import OverflowFolder
from pipeline import main
from pipeline.graphs import StreamJob, gate_stream
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.personal.customers import SECRET, customer
from tests.leaks import leaked
from tests.pipeline.launch import DATAFLOW, STREAM
from tests.streams import count, running, wait_until
from tests.support import write_lines
from tests.write_faults import refusal
from transforms import testing


class Trial:
    """What was planted, and what the commands printed."""

    def __init__(self, contract, store, eventgate):
        self.contract, self.store, self._eventgate = contract, store, eventgate
        self.planted, self.printed = set(), []

    def mark(self, name):
        self.planted.add(value := f"{name}.zq7@private.example")
        return value

    def payloads(self, way):
        self.planted.add(card := f"4929{int.from_bytes(way[:3].encode()):012d}")
        twice = customer(f"{way}-2", self.mark(f"{way}-duplicate"))
        return [
            customer(f"{way}-1", self.mark(f"{way}-valid"), card=card, note=self.mark(f"{way}-unknown")),
            twice,
            twice,
            customer(f"{way}-3", self.mark(f"{way}-conflict-a")),
            customer(f"{way}-3", self.mark(f"{way}-conflict-b"), **{self.mark(f"{way}-key"): True}),
            customer(f"{way}-4", self.mark(f"{way}-invalid") + " "),
            customer(f"{way}-5", self.mark(f"{way}-unparseable"))[:-9],
        ]

    def do(self, *command, status=0):
        outcome = self._eventgate(*command, "--store", self.store.address)
        self.printed += [outcome.out, outcome.err]
        assert outcome.status == status, outcome.err
        return outcome

    def open_record(self, event):
        return self.do("rejections", "--event", event, "--json").json["records"][0]["recordId"]


def run_files(trial):
    write_lines(Path("in.jsonl"), trial.payloads("run"))
    Path("in.csv").write_text(f"id,email,amount,at\ncsv-1,{trial.mark('csv')},much,2026-01-01T10:00:00Z\n")
    trial.do("run", "in.jsonl", "in.csv", "--contract", trial.contract)


def fail_a_run(trial, monkeypatch):
    """Returns what was in the temporary folder then, which a kill would have left."""
    staged, commit = [], Store.commit

    def fail(store, catalog, rows, *others, **named):
        if "accepted" not in rows:
            return commit(store, catalog, rows, *others, **named)
        staged.extend(path.read_bytes() for path in Path(tempfile.gettempdir()).rglob("*") if path.is_file())
        raise RunFailed("the disk is full")

    write_lines(Path("failing.jsonl"), trial.payloads("failed"))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", fail)
        trial.do("run", "failing.jsonl", status=3)
    trial.do("runs", "list")
    assert staged
    return staged


def stream(trial, pubsub):
    topic, subscription = pubsub.channel()
    expected = count(trial.store) + len(pubsub.publish(topic, trial.payloads("stream"), who=trial.mark("attribute")))
    command = ("stream", "--subscription", subscription, "--store", trial.store.address, "--window", "1s")
    with running("eventgate_ops", *command, "--max-messages", 7, stderr=subprocess.STDOUT) as process:
        wait_until(lambda: count(trial.store) == expected, process)
        process.send_signal(signal.SIGINT)
        trial.printed.append(process.communicate()[0])


def run_the_graph(trial, faults, monkeypatch):
    """BigQuery refuses one row of each table, and quotes it. One payload is too large for a row."""
    contract = load_contract(trial.contract)
    monkeypatch.setattr(append, "MAX_PAYLOAD_BYTES", 500)
    appender = append.Appender(trial.store, OverflowFolder(os.path.abspath("left/evidence"), contract.secret))
    job = StreamJob(contract, "job", "s", appender, trial.store.existing().stored_as(contract), shards=1)

    def gate(payloads):
        messages = [testing.message(one, attributes={"who": trial.mark("job-attribute")}) for one in payloads]
        with testing.pipeline() as pipeline:
            gate_stream(pipeline | beam.Create(messages), job)

    gate([*trial.payloads("job"), (trial.mark("large") * 50).encode()])
    for payload in (customer("refused", trial.mark("refused-valid")), trial.mark("refused-invalid").encode()):
        faults.append(refusal(f"Invalid value {trial.mark('quoted')}"))
        gate([payload])
    assert sorted(row.table for row in appender.overflow.refused()) == ["accepted", "rejections"]


def replay_with_a_correction(trial):
    fixes = {
        trial.open_record("run-4"): customer("run-4", trial.mark("corrected")),
        trial.open_record("csv-1"): customer("csv-1", trial.mark("miscorrected"), amount="still"),
    }
    lines = [json.dumps({"recordId": key, "payload": fix.decode()}).encode() for key, fix in fixes.items()]
    trial.do("replay", "--all", "--corrections", write_lines(Path("fixes.jsonl"), lines), *applying())
    assert count(trial.store, "SELECT COUNT(*) AS n FROM {events} WHERE id = 'run-4'") == 1


@pytest.mark.parametrize("contract", ["protected.yaml", "plain.yaml"])
def test_no_value_and_no_secret_is_left_anywhere(contract, address, eventgate, pubsub, request, monkeypatch, tmp_path):
    left = tmp_path / "left"
    for name in ("XDG_STATE_HOME", "TMPDIR"):
        (left / name).mkdir(parents=True)
        monkeypatch.setenv(name, str(left / name))
    monkeypatch.setattr(tempfile, "tempdir", str(left / "TMPDIR"))
    trial = Trial(contract, open_store(address), eventgate)

    run_files(trial)
    staged = fail_a_run(trial, monkeypatch)
    stream(trial, pubsub)
    if address.startswith("bq://"):
        run_the_graph(trial, request.getfixturevalue("faults"), monkeypatch)
    replay_with_a_correction(trial)
    trial.do("settle")
    conflict = trial.open_record("run-3")
    for command in (["rejections"], ["status"], ["report"], ["audit"], ["evidence", conflict]):
        trial.do(*command, "--json")
    trial.do("rejections", "--export", left / "export.jsonl")
    trial.do("drift", status=1)

    found = leaked({*trial.planted, SECRET}, trial.store, left, *staged, *trial.printed)
    assert found == (trial.planted if contract == "plain.yaml" else set())
    assert "run-conflict-" in trial.do("evidence", conflict, "--unmasked", "--json").json["payload"]
    if address.startswith("bq://"):
        assert trial.do("recover", "--evidence-dir", left / "evidence", "--json").json["recoveredRows"] == 2
    if contract == "plain.yaml":
        Path("values.txt").write_text("\n".join(trial.planted))
        trial.do("erase", "--field", "email", "--values", "values.txt", "--anywhere", *applying("DPO-1"))
        assert not leaked(trial.planted, trial.store, left, *trial.printed[-2:])


@pytest.mark.parametrize("source", [STREAM, "--input=gs://none/*.jsonl"])
def test_the_job_graph_says_where_the_secret_is_and_no_more(source, bucket):
    bucket["key"] = SECRET.encode()
    Path("job.yaml").write_text(Path("protected.yaml").read_text().replace("env:EVENTGATE_SECRET", "file:gs://b/key"))
    job = main.build([*DATAFLOW, "--contract=job.yaml", source]).run().job
    assert leaked({SECRET, "file:gs://b/key"}, job.proto_pipeline.SerializeToString(), str(job)) == {"file:gs://b/key"}
