"""Long work commits though others commit meanwhile, and repeats only what they touched."""

import pytest

from eventgate import load_contract
from eventgate.batch import steps
from eventgate.batch.commit import commit_run
from eventgate.batch.job import FileRun
from eventgate.batch.judged_run import judge_directly
from eventgate.formats.files import plan_file
from eventgate.loading.sources import parse_contract
from eventgate.store import Selection, open_store
from eventgate_ops.inspection.verify import verify
from eventgate_ops.resolve import erase, judging, replay
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.discard import discard
from tests.support import deliver, payment, write_lines

PAYMENTS = load_contract("payments")


@pytest.fixture
def store(tmp_path):
    store = open_store(str(tmp_path / "s.duckdb"))
    store.setup(PAYMENTS)
    return store


def judged(store, tmp_path, lines, contract=PAYMENTS):
    path, staging = write_lines(tmp_path / "in.jsonl", lines), str(tmp_path / "staging")
    return judge_directly(
        FileRun(contract, store, "run", staging, shards=3), [plan_file(contract, str(path), scratch=staging)]
    )


def sizes_judged(monkeypatch, module, meanwhile=lambda: None):
    judge, sizes = module.judge, []

    def watched(contract, checked, history):
        sizes.append(len(checked))
        meanwhile()
        return judge(contract, checked, history)

    monkeypatch.setattr(module, "judge", watched)
    return sizes


def test_a_run_judges_again_only_the_events_that_were_touched(store, tmp_path, monkeypatch):
    deliver(store, {"bad": payment("e2", "bad")})
    run = judged(store, tmp_path, [payment(f"e{n}") for n in range(100)])
    deliver(store, [payment("e0"), payment("e1", "2.00"), payment("other")])
    discard(store, Selection(records=("bad",)), approval=Approval("R", "why", "run-team"))
    sizes = sizes_judged(monkeypatch, steps)
    counts = commit_run(run).counts
    assert sum(sizes) == 3
    assert (counts.accepted, counts.duplicates, counts.reasons) == (98, 1, {"event-conflict": 1})
    assert verify(store)["gaps"] == []


def test_a_run_does_not_undo_an_edit_of_its_contract(store, tmp_path):
    run = judged(store, tmp_path, [payment("A")])
    store.setup(parse_contract(f"{PAYMENTS.text}keep_evidence: 3650d\n"))
    commit_run(run)
    assert store.catalog().contract.spec.keep_evidence == "3650d"


@pytest.mark.parametrize(
    ("touched", "plans", "outcome"), [("other", 1, "acceptedEvents"), ("A", 2, "duplicateRecords")]
)
def test_a_replay_plans_again_only_if_its_own_events_were_touched(store, monkeypatch, touched, plans, outcome):
    wider = parse_contract(
        PAYMENTS.text.replace("version: 1", "version: 2").replace("USD]", "USD, GBP]") + "on_invalid_peer: accept\n"
    )
    deliver(store, [payment("A", currency="GBP")])
    store.setup(wider)

    def meanwhile():
        if len(sizes) == 1:
            deliver(store, [payment(touched, currency="GBP")], wider)

    sizes = sizes_judged(monkeypatch, judging, meanwhile)
    result = replay.replay(store, Selection(), approval=Approval("R", "why", "run-team"))
    assert (len(sizes), result[outcome]) == (plans, 1)


def test_an_erasure_takes_in_what_was_stored_while_it_looked(store, monkeypatch):
    deliver(store, [payment("A", "bad")])
    clearing = erase._clearing

    def overtaken(*arguments):
        monkeypatch.setattr(erase, "_clearing", clearing)
        deliver(store, [payment("A", "worse")])
        return clearing(*arguments)

    monkeypatch.setattr(erase, "_clearing", overtaken)
    assert erase.erase(store, "eventId", ["A"], approval=Approval("R", "why", "dpo"))["erasedRecords"] == 2
