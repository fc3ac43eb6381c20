"""Messages for the example contracts with variants and with an entity."""

import json

from tests.support import ROOT

SHOP = ROOT / "templates/contracts/shop-events.yaml"
CHANGES = ROOT / "templates/contracts/customer-changes.yaml"
STRICT = ("unknown_fields: keep", "unknown_fields: reject")
REFUNDS = "    order.refunded:\n      fields:\n        amount: {type: decimal, scale: 2, path: data.amount}\n"


def shop_event(event, kind, **data):
    return json.dumps({"id": event, "type": kind, "created": 1769853600, "data": data}).encode()


def paid(event, amount="12.50", **data):
    return shop_event(event, "order.paid", amount=amount, currency="EUR", **data)


def signup(event, email="ada@example.org"):
    return shop_event(event, "user.created", email=email, plan="pro")


def voucher(event, amount="10%"):
    return shop_event(event, "voucher.issued", amount=amount)


def refund(event, amount="3.00"):
    return shop_event(event, "order.refunded", amount=amount)


def edited(contract, path, *changes, version=2):
    """Writes the contract to `path`, with each pair of texts replaced."""
    text = contract.read_text().replace("version: 1", f"version: {version}")
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new, 1)
    path.write_text(text)
    return str(path)


def with_refunds(path, version=2):
    return edited(SHOP, path, ("    voucher.issued:", f"{REFUNDS}    voucher.issued:"), version=version)


def change(op, customer, lsn, name="Ada", credit="1.00", sent=1769853600000):
    row = {"id": customer, "name": name, "credit": credit}
    before, after = (row, None) if op == "d" else (None, row)
    return json.dumps({"op": op, "before": before, "after": after, "source": {"lsn": lsn}, "ts_ms": sent}).encode()


def shown(store, view, *columns):
    """The rows of a view as a consumer reads them, sorted."""
    names = ", ".join(map(store.database.syntax.quote, columns))
    rows = store.database.rows(f"SELECT {names} FROM {store.database.relation(view)}")
    return sorted((tuple(row[name] for name in columns) for row in rows), key=repr)
