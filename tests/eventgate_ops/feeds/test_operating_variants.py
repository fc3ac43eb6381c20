"""The RUN team's commands on a feed of several types."""

import json
from decimal import Decimal

import pytest

from eventgate import load_contract
from tests.eventgate_ops.conftest import applying
from tests.eventgate_ops.console.conftest import signed_in
from tests.feeds import SHOP, STRICT, edited, paid, refund, shop_event, shown, signup, voucher, with_refunds
from tests.support import deliver, write_lines

VOUCHER_AMOUNT = "amount: {type: string, path: data.amount}"


def test_a_cases_column_is_migrated_and_the_others_in_its_stored_column_are_not(either_store, eventgate, tmp_path):
    store = either_store
    coupon = "    coupon:\n      fields:\n        amount: {type: string, path: data.amount}\n    voucher.issued:"
    first = tmp_path / "v1.yaml"
    edited(SHOP, first, ("    voucher.issued:", coupon), version=1)
    deliver(store, [voucher("V", "15"), shop_event("C", "coupon", amount="half")], str(first))
    retyped = (f"{VOUCHER_AMOUNT}   #", "amount: {type: decimal, scale: 0, path: data.amount}   #")
    second = edited(first, tmp_path / "v2.yaml", retyped, ("view: signups", "view: joiners"))
    refused = eventgate("run", write_lines(tmp_path / "a.jsonl", [voucher("W", "20")]), "--contract", second)
    assert refused.status == 2 and "migrate" in refused.err
    assert eventgate("migrate", second, *applying()).status == 0
    assert eventgate("run", "a.jsonl").status == 0
    assert shown(store, "events_voucher_issued", "id", "amount") == [("V", Decimal(15)), ("W", Decimal(20))]
    assert shown(store, "events_coupon", "amount") == [("half",)]
    assert store.database.columns("joiners") and not store.database.columns("signups")
    assert eventgate("migrate", "--restore", *applying("INC-2")).status == 0
    assert shown(store, "events_voucher_issued", "id", "amount") == [("V", "15"), ("W", "20")]
    assert store.database.columns("signups") and not store.database.columns("joiners")


def test_a_view_of_the_users_own_is_neither_replaced_nor_dropped(either_store, eventgate, tmp_path):
    store = either_store

    def own_view(name):
        store.database.define(f"CREATE VIEW {store.database.relation(name)} AS SELECT 1 AS mine")

    deliver(store, [signup("U")], str(SHOP))
    own_view("events_order_refunded")
    feed = write_lines(tmp_path / "a.jsonl", [refund("R")])
    refused = eventgate("run", feed, "--contract", with_refunds(tmp_path / "v2.yaml"))
    assert refused.status == 2 and "events_order_refunded that is not the gate's" in refused.err
    assert shown(store, "events_order_refunded", "mine") == [(1,)]
    assert eventgate("setup", "--contract", edited(SHOP, tmp_path / "v2.yaml", ("signups", "joiners"))).status == 0
    own_view("signups")
    assert eventgate("setup").status == 0
    assert (shown(store, "signups", "mine"), shown(store, "joiners", "id")) == ([(1,)], [("U",)])


def test_the_views_that_a_crashed_commit_left_are_taken_over(either_store, tmp_path):
    store = either_store
    deliver(store, [signup("U")], str(SHOP))
    second = with_refunds(tmp_path / "v2.yaml")
    store.repair(store.catalog().admit(load_contract(second)))
    deliver(store, {"refund": refund("R")}, second)
    assert shown(store, "events_order_refunded", "id") == [("R",)]


def test_a_migration_that_would_lose_a_cases_value_is_refused(store, eventgate, tmp_path):
    deliver(store, [voucher("V", "10%")], str(SHOP))
    second = edited(SHOP, tmp_path / "v2.yaml", (VOUCHER_AMOUNT, "amount: {type: integer, path: data.amount}"))
    preview = eventgate("migrate", second)
    assert preview.status == 1 and "voucher_issued__amount" in preview.out


def test_a_store_without_variants_takes_them(store, eventgate, tmp_path):
    text = SHOP.read_text()
    (tmp_path / "v1.yaml").write_text(text[: text.index("variants:")])
    deliver(store, [paid("A"), shop_event(1, "x")], str(tmp_path / "v1.yaml"))
    deliver(store, [paid("A"), paid("B"), paid("C", "x")], edited(SHOP, tmp_path / "v2.yaml"))
    assert shown(store, "events", "id", "order_paid__amount") == [("A", None), ("B", Decimal("12.50"))]
    status = eventgate("status", "--json").json
    assert status["variants"]["order.paid"] == {"acceptedEvents": 1, "quarantinedRecords": 1}
    assert status["duplicateRecords"] == 1 and eventgate("verify").status == 0


def test_erasing_a_person_reaches_every_case_that_has_the_field(either_store, eventgate, tmp_path):
    store, ada = either_store, "ada@example.org"
    held = {"held": paid("H", "x", email=ada), "unknown": shop_event("N", "user.left", email=ada)}
    feed = {"p": paid("P", email=ada), "u": signup("U"), "other": signup("O", "bo@example.org")} | held
    deliver(store, feed, str(SHOP))
    (tmp_path / "values.txt").write_text(ada)
    assert eventgate("erase", "--field", "email", "--values", "values.txt", *applying()).status == 0
    assert shown(store, "events", "id", "order_paid__email", "user_created__email") == [
        ("O", None, "bo@example.org"),
        ("P", None, None),
        ("U", None, None),
    ]
    assert shown(store, "rejections", "payload") == [(None,), (None,)]
    assert eventgate("status", "--json").json["variants"]["user.created"]["acceptedEvents"] == 2


def test_a_cases_sensitive_value_is_masked_whatever_type_a_record_claims(store, eventgate):
    ada = "ada@example.org"
    feed = {"a": paid("A", "x", email=ada), "b": shop_event("B", "user.left", email=ada), "c": signup("A")}
    deliver(store, feed | {"d": shop_event("D", "voucher.issued", amount="1", email=ada)}, str(SHOP))
    client = signed_in(store)
    pages = [client.get(page) for page in ("/", "/rejections", "/drift", *(f"/record?id={one}" for one in "abcd"))]
    assert {page.status_code for page in pages} == {200} and "order_paid.amount-format" in pages[1].text
    said = [eventgate(*command).out for command in (["rejections"], ["drift"], *(["evidence", one] for one in "abcd"))]
    assert all(said) and not [text for text in (*said, *(page.text for page in pages)) if ada in text]
    assert ada in eventgate("evidence", "a", "--unmasked").out


@pytest.mark.parametrize("changes", [[], [STRICT]], ids=["keep", "reject"])
def test_drift_names_a_new_type_and_a_cases_new_key(store, eventgate, tmp_path, changes):
    feed = [paid("A", tip=1), voucher("B"), signup("U"), refund("C")]
    deliver(store, feed, edited(SHOP, tmp_path / "c.yaml", *changes))
    for arguments in ([], [write_lines(tmp_path / "a.jsonl", feed)]):
        result = eventgate("drift", *arguments, "--json")
        assert result.status == 1
        assert all(text in result.out for text in ("new-variant", "order.refunded", "data.tip")), result.out
    assert eventgate("drift", write_lines(tmp_path / "b.jsonl", [paid("A"), voucher("B"), signup("U")])).status == 0


def test_a_new_case_is_a_harmless_difference_and_a_removed_one_is_not(eventgate, tmp_path):
    assert eventgate("contract", "diff", SHOP, with_refunds(tmp_path / "v2.yaml")).status == 0
    removed = eventgate("contract", "diff", "v2.yaml", edited(SHOP, tmp_path / "v3.yaml", version=3))
    assert removed.status == 1 and "order_refunded" in removed.out


def test_reconcile_compares_each_cases_columns(either_store, eventgate, tmp_path):
    feed = [paid("A"), voucher("B"), signup("C")]
    deliver(either_store, feed, str(SHOP))
    options = (either_store.address, "--contract", SHOP, "--checkpoint", "close")
    assert eventgate("reconcile", write_lines(tmp_path / "same.jsonl", feed), *options).status == 0
    other = write_lines(tmp_path / "other.jsonl", [paid("A"), voucher("B", "20%"), signup("C")])
    assert eventgate("reconcile", other, *options, "--differences", "d.csv").status == 1
    (difference,) = (tmp_path / "d.csv").read_text().splitlines()[1:]
    assert all(text in difference for text in ("voucher_issued", "20%", "10%"))


def test_a_correction_may_change_a_records_type(store, eventgate, tmp_path):
    deliver(store, {"a": shop_event("A", "order.paid", amount="10%")}, str(SHOP))
    (tmp_path / "fix.jsonl").write_text(json.dumps({"recordId": "a", "payload": json.loads(voucher("A"))}))
    assert eventgate("replay", "--corrections", "fix.jsonl", *applying()).status == 0
    assert shown(store, "events_voucher_issued", "id") == [("A",)]
    assert eventgate("status", "--json").json["variants"]["order.paid"]["quarantinedRecords"] == 0


def test_a_cases_rules_as_sql(eventgate):
    assert "negative" not in eventgate("contract", "sql", SHOP).out
    assert "order_paid.negative" in eventgate("contract", "sql", SHOP, "--case", "order.paid").out
    assert eventgate("contract", "sql", SHOP, "--case", "nope").status == 2
