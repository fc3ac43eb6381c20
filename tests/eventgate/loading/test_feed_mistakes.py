"""What is refused in `variants`, `entity` and lists of paths, and what they mean for the hash."""

import pytest

from eventgate import InvalidInput, load_contract
from tests.feeds import CHANGES, SHOP, edited

MISTAKES = [
    (SHOP, "by: type", "by: kind", "variants.by"),
    (SHOP, "by: type", "by: created", "use a field of type string"),
    (SHOP, "type:    {type: string}", "type: {type: string, compare: false}", "always compared"),
    (SHOP, "type:    {type: string}", "type: {type: string, sensitive: true}", "is sensitive"),
    (SHOP, "type:    {type: string}", "type: {type: string, case: upper}", "can never have this value"),
    (SHOP, "view: signups", "view: Events_Order_Paid", "collides with that of order.paid"),
    (SHOP, "view: signups", "view: rejections", "one of the store's own"),
    (SHOP, "view: signups", "view: 'a b'", "letters, digits and underscores"),
    (SHOP, "    voucher.issued:", "    order-paid:", "collides"),
    (SHOP, "    voucher.issued:", "    注文:", "give it a `view`"),
    (SHOP, "        plan: ", "        created: ", "is a common field already"),
    (SHOP, "path: data.plan", "path: type", "overlaps that of type"),
    (SHOP, "  created: {", "  order_paid__amount: {type: string}\n  created: {", "collides"),
    (SHOP, "identity: [id]", "identity: [amount]", "no common field"),
    (SHOP, "amount < 0", "plan = 'pro'", "variants.cases.order.paid.rules.negative"),
    (CHANGES, "key: [id]", "key: [name]", "identity"),
    (CHANGES, "order_by: [lsn]", "order_by: [ts_ms]", "identity"),
    (CHANGES, "order_by: [lsn]", "order_by: [id]", "entity.order_by"),
    (CHANGES, "\"op = 'd'\"", "gone", "entity.deleted_if"),
    (CHANGES, "[after.id, before.id]", "[after.id, after.id]", "repeats"),
    (CHANGES, "[after.id, before.id]", "[]", "path"),
    (CHANGES, "before:  {type: json", "before:  {type: string", "overlaps"),
]


@pytest.mark.parametrize(("contract", "old", "new", "message"), MISTAKES, ids=[one[2] for one in MISTAKES])
def test_a_mistake_is_named(tmp_path, contract, old, new, message):
    with pytest.raises(InvalidInput) as refusal:
        load_contract(edited(contract, tmp_path / "c.yaml", (old, new)))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("contract", "old", "new", "same"),
    [
        (SHOP, "owner: billing", "owner: finance", True),
        (SHOP, "other: reject", "", True),
        (SHOP, "other: reject", "other: keep", False),
        (SHOP, "[free, pro]", "[free]", False),
        (SHOP, "amount < 0", "amount <= 0", False),
        (CHANGES, "\"op = 'd'\"", "\"op = 'r'\"", True),
        (CHANGES, "[after.id, before.id]", "[before.id, after.id]", False),
    ],
)
def test_the_hash_follows_the_verdicts(tmp_path, contract, old, new, same):
    changed = load_contract(edited(contract, tmp_path / "c.yaml", (old, new)))
    assert (changed.hash == load_contract(str(contract)).hash) == same


def test_an_object_that_holds_a_sensitive_value_is_sensitive(tmp_path):
    unmarked = ("{type: json, required: false, sensitive: true}", "{type: json, required: false}")
    both = ("path: after.name,", "path: [after.name, before.name],")
    contract = load_contract(edited(CHANGES, tmp_path / "c.yaml", unmarked, both))
    assert {field.name for field in contract.fields if field.sensitive} == {"name", "before"}
