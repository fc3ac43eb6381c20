import json

CARDS = ["4111111111111111", "5555 5555 5555 4444", "378282246310005", "4012-8888-8888-1881"]
PERSONAL = {
    "contact": lambda n: f"ann{n}@private.example",
    "login": lambda n: f"user{n}" if n else "zoë@private.example",
    "reach": lambda n: f"+351 912 345 67{n}",
    "desk": lambda n: f"(415) 555-012{n}",
    "mobileNumber": lambda n: 912345670 + n,
    "paid_with": CARDS.__getitem__,
    "card_number": lambda n: CARDS[0],
    "copies": lambda n: [f"bob{n}@private.example"],
    "seen_by": lambda n: {f"kim{n}@private.example": True},
    "mixed": lambda n: {"to": f"eve{n}@private.example"} if n else 1,
}
HARMLESS = {
    "id": lambda n: str(4111111111111111 + n),
    "order_no": lambda n: f"415-555-012{n}",
    "card_id": lambda n: CARDS[0],
    "phone_id": lambda n: 912345670 + n,
    "phone_verified_at": lambda n: 1767225600 + n,
    "message_id": lambda n: f"a{n}@mail.example",
    "ts": lambda n: 1767225600000000 + n,
    "counter": lambda n: 4155550120 + n,
    "day": lambda n: f"2026-01-0{n + 1}",
    "change": lambda n: f"+1234567{n}.50",
    "grouped": lambda n: f"+12.345.67{n}",
    "package": lambda n: f"left-pad@1.3.{n}",
    "ean": lambda n: "4006381333931",
}


def test_what_looks_personal_is_marked_and_never_quoted(drafted):
    records = [{name: make(n) for name, make in (PERSONAL | HARMLESS).items()} for n in range(4)]
    contract, report = drafted([record | {"people": [{"mail": record["contact"], "age": 7}]} for record in records])

    marked = {one.label for field in contract.fields for one in field.walk() if one.spec.sensitive}
    assert marked == {contract.field(name).label for name in PERSONAL} | {"people.mail"}
    assert json.dumps(report["doubts"]).count("`protect: hash`") == len(marked)
    assert not [part for part in ("private.example", "912", "555", "4111") if part in json.dumps(report)]
