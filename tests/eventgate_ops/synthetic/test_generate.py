from pathlib import Path

import pytest

from eventgate import load_contract
from eventgate.checking.checks import check
from eventgate.formats.records import attributes_json
from eventgate.judging.rows import rows_of
from eventgate.judging.verdicts import judge
from eventgate.streaming.messages import records_of
from eventgate_ops.synthetic.feed import Feed
from eventgate_ops.synthetic.wire import wire_of
from tests import till_export
from tests.support import ROOT

EXAMPLES = sorted(path for path in ROOT.glob("templates/contracts/*.yaml") if "identity:" in path.read_text())


def assert_counts_are_as_promised(source):
    contract = load_contract(source)
    feed = Feed(contract, 1500, seed=3, wire=wire_of(contract) if contract.spec.payload else None)
    messages = [(f"r{n}", sample.payload, attributes_json(sample.attributes), 0) for n, sample in enumerate(feed)]
    found = rows_of(contract, judge(contract, check(contract, records_of(messages))), "run").counts
    assert len(messages) == 1500
    assert (found.accepted, found.duplicates, found.rejected) == (
        feed.counts.accepted,
        feed.counts.duplicates,
        feed.counts.rejected,
    )
    assert found.duplicates and {"event-conflict", "payload-syntax"} <= set(found.reasons)


@pytest.mark.parametrize("source", ["payments", "trades", *EXAMPLES], ids=lambda source: Path(source).stem)
def test_a_feed_follows_its_contract(source):
    assert_counts_are_as_promised(source)


def test_a_feed_for_the_till_contract(tmp_path):
    _, contract = till_export.write(tmp_path)
    assert_counts_are_as_promised(contract)


def test_a_feed_breaks_loose_fields_too(tmp_path):
    fields = ", ".join(f"{type_}: {{type: {type_}, loose: true}}" for type_ in ("integer", "string", "boolean"))
    (tmp_path / "c.yaml").write_text(f"{{name: c, version: 1, identity: [integer], fields: {{{fields}}}}}")
    assert_counts_are_as_promised(tmp_path / "c.yaml")


def test_a_seed_fixes_the_messages(eventgate):
    first, again, other = (eventgate("generate", "--records", 50, "--seed", seed).out for seed in (1, 1, 2))
    assert first == again != other
    assert first.count("\n") == 50
