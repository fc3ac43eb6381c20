"""The view `latest`."""

import json
from decimal import Decimal
from random import Random

import pytest

from eventgate.loading import parse_contract
from eventgate.store import open_store
from tests.eventgate_ops.conftest import applying
from tests.feeds import CHANGES, change, edited, shown
from tests.support import deliver

FEED = [
    *(change("r", customer, 9) for customer in (1, 2, 3, 4)),
    change("u", 1, 10, credit="2.00"),
    change("u", 1, 100, credit="3.00"),
    change("u", 1, 100, credit="3.00", sent=1769857200000),
    change("d", 2, 101),
    change("d", 2, 101),
    change("d", 3, 102),
    change("c", 3, 103, name="Bo"),
    change("u", 4, 104, credit="4,00"),
    change("u", 1, 50, credit="held, but outdated"),
    change("c", 5, 105, credit="never accepted"),
]
LATEST = [(1, "Ada", Decimal(3), False), (3, "Bo", Decimal(1), False), (4, "Ada", Decimal(1), True)]


def latest(store):
    return shown(store, "latest", "id", "name", "credit", "_stale")


def test_latest_is_the_table_and_is_stale_until_the_newest_update_is_resolved(either_store, eventgate, tmp_path):
    deliver(either_store, {f"r{n:02d}": payload for n, payload in enumerate(FEED)}, str(CHANGES))
    assert latest(either_store) == LATEST
    corrected = json.loads(change("u", 4, 104, credit="4.00"))
    (tmp_path / "fix.jsonl").write_text(json.dumps({"recordId": "r11", "payload": corrected}))
    assert eventgate("replay", "--corrections", "fix.jsonl", *applying()).status == 0
    assert latest(either_store) == [*LATEST[:2], (4, "Ada", Decimal(4), False)]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_arrival_changes_nothing(tmp_path, seed):
    random, store = Random(seed), open_store(str(tmp_path / "s.duckdb"))
    feed = random.sample(FEED, len(FEED))
    while feed:
        size = random.randint(1, 5)
        deliver(store, feed[:size], str(CHANGES))
        feed = feed[size:]
    assert latest(store) == LATEST


def test_a_conflict_over_the_newest_event_makes_it_stale(store):
    deliver(store, [change("c", 1, 1)], str(CHANGES))
    deliver(store, [change("c", 1, 1, name="Bo")], str(CHANGES))
    assert latest(store) == [(1, "Ada", Decimal(1), True)]


ORDERS = {
    "integer": ("{type: integer}", [-10, -9, 2, 10]),
    "decimal": ("{type: decimal, scale: 2}", ["-1.50", "2.00", "10.00", "10.01"]),
    "minor_units": ("{type: minor_units, scale: 2}", ["-1.50", "2.00", "10.00", "10.01"]),
    "timestamp": (
        "{type: timestamp}",
        ["2026-01-01T12:00:00+05:00", "2026-01-01T10:00:00Z", "2026-01-01T10:00:00.5Z", "2026-01-01T10:00:01Z"],
    ),
    "date": ("{type: date, format: '%d/%m/%Y'}", ["31/12/2025", "01/01/2026", "02/01/2026", "01/02/2026"]),
    "string": ("{type: string}", ["B", "a", 'a"', "é"]),
}


def test_each_type_orders_by_its_values(address, tmp_path):
    """An entity for each type and pair of neighbouring values, whose events differ in that part of the order alone."""
    names = ", ".join(f"by_{kind}" for kind in ORDERS)
    fields = "".join(f"  by_{kind}: {spec}\n" for kind, (spec, _) in ORDERS.items())
    (tmp_path / "c.yaml").write_text(f"""
name: t
version: 1
identity: [{names}, key]
entity:
  key: key
  order_by: [{names}]
  deleted_if: "REGEXP_CONTAINS(key, r'^.events.x{{2}}') OR key = '{{events}}' OR 1 / later < 0"
fields:
  key: {{type: string}}
  later: {{type: integer}}
{fields}""")
    lowest = {f"by_{kind}": values[0] for kind, (_, values) in ORDERS.items()}
    feed = [
        lowest | {"key": f'{kind}"{n}', f"by_{kind}": values[n + later], "later": later}
        for kind, (_, values) in ORDERS.items()
        for n in range(3)
        for later in (1, 0)
    ]
    feed += [lowest | {"key": key, "later": 1} for key in ("{events}", "{events}xx")]
    feed += [lowest | {"key": "an error", "later": 0}]
    store = open_store(address)
    deliver(store, [json.dumps(record).encode() for record in feed], str(tmp_path / "c.yaml"))
    assert shown(store, "latest", "later") == [(0,)] + [(1,)] * 18


def test_an_entity_comes_and_goes_without_a_new_version(store, eventgate, tmp_path):
    text = CHANGES.read_text()
    plain = edited(
        CHANGES, tmp_path / "c.yaml", (text[text.index("\nentity:") : text.index("\nfields:")], ""), version=1
    )
    deliver(store, FEED, plain)
    assert not store.database.columns("latest")
    assert eventgate("setup", "--contract", CHANGES).status == 0
    assert latest(store) == LATEST
    assert eventgate("setup", "--contract", plain).status == 0
    assert not store.database.columns("latest")


def test_erasing_a_person_clears_the_object_that_holds_them_too(store, eventgate, tmp_path):
    deliver(store, [change("c", 1, 1), change("d", 1, 2), change("c", 2, 3, name="Bo")], str(CHANGES))
    (tmp_path / "values.txt").write_text("1")
    assert eventgate("erase", "--field", "id", "--values", "values.txt", *applying()).status == 0
    assert "Ada" not in repr(shown(store, "accepted", "name", "before"))
    assert shown(store, "latest", "name") == [("Bo",)]


def test_generated_changes_give_their_promised_counts(store, eventgate, tmp_path):
    made = eventgate("generate", "--contract", CHANGES, "--records", 300, "--json")
    (tmp_path / "a.jsonl").write_text(made.out)
    assert eventgate("run", "a.jsonl", "--contract", CHANGES, "--json").json.items() >= json.loads(made.err).items()


def test_a_contract_keeps_its_own_stale_columns(store):
    own = "\nfields:\n  _stale: {type: string, required: false}\n  _gate_stale: {type: string, required: false}\n"
    deliver(store, [change("c", 1, 9)], parse_contract(CHANGES.read_text().replace("\nfields:\n", own)))
    assert shown(store, "latest", "_stale", "_gate_stale", "_gate_gate_stale") == [(None, None, False)]


def test_an_erasure_warns_if_it_clears_what_says_that_an_entity_is_deleted(store, eventgate, tmp_path):
    (tmp_path / "values.txt").write_text("1")
    for condition, warned in (("op = 'd'", False), ("name IS NULL", True)):
        contract = edited(CHANGES, tmp_path / "c.yaml", ("op = 'd'", condition), version=1)
        deliver(store, [change("c", 1, 1)], contract)
        notes = eventgate("erase", "--field", "id", "--values", "values.txt", "--json").json["notes"]
        assert any("`deleted_if` reads name" in note for note in notes) == warned


def test_an_invalid_value_inside_a_masked_object_is_not_shown_as_absent(store, eventgate):
    deliver(store, {"a": json.dumps({"op": "d", "before": {"id": ["x"]}, "source": {"lsn": 1}}).encode()}, str(CHANGES))
    fields = eventgate("evidence", "a", "--json").json["fields"]
    assert next(one["values"] for one in fields if one["field"] == "id") == ["[masked]"]
