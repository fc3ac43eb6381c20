"""What an erasure does after its commit, and what is left when a process is killed."""

import os
import signal
import tempfile
from pathlib import Path

import duckdb
import pytest

from eventgate.store import open_store
from eventgate.store.overflow import OverflowFolder
from eventgate.support.scratch import scratch_folder, sweep_abandoned
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.erase import erase
from tests.eventgate_ops.conftest import applying, person
from tests.eventgate_ops.ingest.pausing import ERASING, ERASING_ON_BIGQUERY, paused_at
from tests.leaks import leaked
from tests.support import deliver, write_lines

ANN = "ann@private.example"
ERASE = ("erase", "--field", "email", "--values", "values.txt", "--json")


@pytest.fixture
def left(tmp_path, monkeypatch):
    """Holds the journal, the temporary folder and the evidence folder."""
    for name in ("XDG_STATE_HOME", "TMPDIR"):
        (tmp_path / "left" / name).mkdir(parents=True)
        monkeypatch.setenv(name, str(tmp_path / "left" / name))
    monkeypatch.setattr(tempfile, "tempdir", os.environ["TMPDIR"])
    (tmp_path / "values.txt").write_text(ANN)
    return tmp_path / "left"


@pytest.fixture
def filled(store, people, eventgate, left):
    large = person("L", ANN, amount="x")
    deliver(store, {"a": person("A", ANN), "b": person("B", ANN)[:-9], "large": large, "other": person("C")}, people)
    uri = OverflowFolder(str(left / "evidence")).keep_payload(large)
    with duckdb.connect(store.address) as connection:
        connection.execute("UPDATE rejections SET payload = NULL, payload_uri = ? WHERE record_id = 'large'", [uri])
    assert eventgate("settle").status == 0
    return store


def gaps(eventgate):
    return [gap["code"] for gap in eventgate("verify", "--json").json["gaps"]]


@pytest.mark.parametrize("moment", ERASING)
def test_an_erasure_killed_at_any_step_is_named_and_finished_by_the_next(filled, eventgate, left, tmp_path, moment):
    with paused_at(moment, *ERASE, *applying("DPO-1"), cwd=tmp_path) as process:
        process.kill()
        process.wait()
    assert gaps(eventgate) == ([] if moment == "cleared" else ["purge-owed"])
    assert bool(leaked({ANN}, filled, left)) == (moment != "renamed")

    same_reference = list(ERASING).index(moment) % 2
    again = eventgate(*ERASE, *applying("DPO-1" if same_reference else "DPO-2"))

    assert leaked({ANN, "ada@example.org"}, filled, left, again.out, again.err) == {"ada@example.org"}
    assert (len(again.json["purged"]), gaps(eventgate)) == (1, [])
    assert not list(tmp_path.glob("*.rewritten"))


@pytest.mark.parametrize("moment", ERASING_ON_BIGQUERY)
def test_an_erasure_killed_on_bigquery_is_finished_too(bigquery, people, eventgate, left, monkeypatch, moment):
    store = open_store(f"bq://{(dataset := bigquery.dataset())}")
    monkeypatch.setenv("EVENTGATE_STORE", store.address)
    large = person("L", ANN, amount="x")
    write_lines(Path("in.jsonl"), [person("A", ANN), person("B", ANN)[:-9], large, person("C")])
    assert eventgate("run", "in.jsonl", "--contract", people).status == 0
    uri = OverflowFolder(str(left / "evidence")).keep_payload(large)
    move = f"UPDATE `{dataset}.rejections` SET payload = NULL, payload_uri = '{uri}' WHERE event_id = 'L'"
    bigquery.client.query_and_wait(move)

    with paused_at(moment, *ERASE, *applying("DPO-1"), cwd=Path.cwd()) as process:
        process.kill()
        process.wait()
    assert gaps(eventgate) == ([] if moment == "script ready" else ["purge-owed"])
    assert bool(leaked({ANN}, store, left)) == (moment != "files removed")

    same_reference = list(ERASING_ON_BIGQUERY).index(moment) % 2
    again = eventgate(*ERASE, *applying("DPO-1" if same_reference else "DPO-2"))

    assert leaked({ANN, "ada@example.org"}, store, left, again.out, again.err) == {"ada@example.org"}
    assert (len(again.json["purged"]), gaps(eventgate)) == (1, [])


def test_a_failed_rewrite_says_what_is_owed_and_any_erasure_does_it(filled, eventgate, left):
    (blocked := Path(f"{filled.address}.rewritten")).mkdir()
    failed = eventgate(*ERASE, *applying("DPO-1"))
    assert failed.status == 3 and "what DPO-1 cleared can still be read" in failed.err
    assert "values of DPO-1" in eventgate("erase", "--expired").out
    blocked.rmdir()
    (spilled := Path(f"{filled.address}.tmp-1")).mkdir()
    (spilled / "block").write_text(ANN)
    os.link(filled.address, f"{filled.address}.{'0' * 32}")

    assert "owed for DPO-1" in eventgate("erase", "--expired", *applying("KEEP-1")).out
    assert not leaked({ANN}, filled, left)
    assert "after DPO-1" in eventgate("audit", "--action", "purge").out


@pytest.mark.parametrize("name", ["rewritten_store", "main", "it's"])
def test_a_store_of_any_name_is_purged(tmp_path, people, name):
    store = open_store(str(tmp_path / f"{name}.duckdb"))
    deliver(store, [person("A", ANN)], people)
    assert erase(store, "email", [ANN], approval=Approval("DPO-1", "asked", "dpo"))["purged"] == ["DPO-1"]
    assert not leaked({ANN}, store)


@pytest.mark.parametrize(("ended_by", "workers"), [(signal.SIGTERM, "1"), (signal.SIGTERM, "2"), (signal.SIGKILL, "1")])
def test_staged_payloads_go_with_sigterm_or_with_the_next_erasure(
    store, people, eventgate, left, tmp_path, ended_by, workers
):
    deliver(store, [person("A")], people)
    write_lines(tmp_path / "in.jsonl", [person("B", ANN, amount="x")])
    with paused_at("staged", "run", "in.jsonl", "--workers", workers, cwd=tmp_path) as process:
        assert leaked({ANN}, left)
        process.send_signal(ended_by)
        assert process.wait() == -ended_by
    assert bool(leaked({ANN}, left)) == (ended_by == signal.SIGKILL)
    assert eventgate(*ERASE, *applying()).status == 0
    assert not leaked({ANN}, store, left)


def test_a_sweep_takes_a_half_removed_folder_and_leaves_one_in_use(left):
    with scratch_folder() as folder:
        Path(f"{folder}-abandoned", "checked").mkdir(parents=True)
        sweep_abandoned()
        assert list((left / "TMPDIR").iterdir()) == [Path(folder)]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
