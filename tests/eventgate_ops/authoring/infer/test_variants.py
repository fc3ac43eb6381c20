import json
from pathlib import Path

import pytest

from eventgate.contract.spec import FilesSpec
from eventgate_ops.authoring.infer import infer_contract
from tests.eventgate_ops.authoring.drafts import columns


def webhook(number, type_, **inner):
    inner = {"id": f"obj_{number % 3}", "created": 1_700_000_000, **inner}
    envelope = {"id": f"evt_{number}", "api_version": "2025-03-31", "created": 1_767_225_600 + number}
    return envelope | {"type": type_, "data": {"object": inner}}


WEBHOOKS = [webhook(number, "charge.succeeded", amount=1250, card={"last4": "0042"}) for number in range(6)]
WEBHOOKS += [webhook(number, "customer.created", amount="none", email=None) for number in (6, 7)]
WEBHOOKS += [webhook(8, "customer.created", amount="some", email="a@shop.example")]


def test_each_type_gets_its_own_fields(drafted):
    contract, report = drafted(WEBHOOKS, "--by", "type")
    assert (contract.by.name, contract.spec.identity, report["sample"]["acceptedEvents"]) == ("type", ["id"], 9)
    assert set(columns(contract.common)) == {
        "id",
        "api_version",
        "created",
        "type",
        "data.object.id",
        "data.object.created",
    }
    assert {case.value: columns(case.fields) for case in contract.cases} == {
        "charge.succeeded": {"data.object.amount": "integer", "data.object.card.last4": "string"},
        "customer.created": {"data.object.amount": "string", "data.object.email": "string?"},
    }
    assert "variants.cases.customer.created" in [doubt["key"] for doubt in report["doubts"]]


@pytest.mark.parametrize("options", [[], ["--by", "type"]])
def test_the_event_time_is_the_epoch_and_not_the_version(drafted, options):
    contract, _ = drafted(WEBHOOKS, *options)
    assert (contract.event_time.name, contract.event_time.spec.format) == ("created", "epoch_s")
    assert contract.field("api_version").type == "string"


def test_deeper_objects_stay_json(drafted):
    for depth, kept in {1: "data", 2: "data.object", 3: "data.object.card"}.items():
        contract, report = drafted(WEBHOOKS, "--depth", depth)
        assert (contract.field(kept).type, report["sample"]["acceptedEvents"]) == ("json", 9)
        assert max(len(field.path) for field in contract.fields) == depth


def test_a_wide_draft_names_the_options_that_narrow_it(drafted):
    records = [{"id": n, "kind": f"k{n}", "body": {f"{n}_{key}": 1 for key in range(50)}} for n in range(2)]
    (doubt,) = drafted(records)[1]["doubts"]
    assert "--depth 1" in doubt["message"] and "--by kind" in doubt["message"]


def test_any_text_can_be_a_type(drafted):
    types = ["a.b", "a-b", "A_B", "between", "007", "true", "?", "x\n# y: z", "2026-01-31"]
    contract, report = drafted(
        [{"id": n, "m": {"t": t}, "v": n if n % 2 else "x"} for n, t in enumerate(types)], "--by", "m.t"
    )
    assert ({case.value for case in contract.cases}, report["sample"]["acceptedEvents"]) == (set(types), len(types))


def test_a_draft_says_which_of_its_records_it_rejects(drafted):
    records = [*WEBHOOKS, {"id": "evt_x"}, WEBHOOKS[0] | {"created": 1_767_225_000}, [1]]
    contract, report = drafted(records, "--by", "type")
    reasons = {reason["code"]: reason for reason in report["sample"]["reasons"]}
    assert (reasons["type-missing"]["lines"], reasons["payload-shape"]["lines"]) == ([10], [12])
    (conflict,) = (reason for reason in reasons.values() if reason["lines"] == [1, 11])
    assert "differ in created" in conflict["message"]
    assert "It rejects 4 of them" in contract.text and "# CHECK: 1 record (line 10)" in contract.text


def test_a_column_belongs_to_the_types_that_fill_it(tmp_path):
    (tmp_path / "a.csv").write_text("id,type,amount,mail\n1,paid,12.50,\n2,joined,,a@shop.example\n")
    draft = infer_contract(str(tmp_path / "a.csv"), FilesSpec(), by="type")
    assert {case.value: list(columns(case.fields)) for case in draft.contract.cases} == {
        "joined": ["mail"],
        "paid": ["amount"],
    }
    assert draft.trial.accepted == 2


def test_a_rare_type_is_found_outside_the_sample(tmp_path):
    lines = [f'{{"id": {number}, "type": "usual"}}\n' for number in range(10_500)]
    (tmp_path / "a.jsonl").write_text("".join(lines) + '{"id": -1, "type": "rare", "why": "x"}\n')
    draft = infer_contract(str(tmp_path / "a.jsonl"), FilesSpec(), by="type")
    assert {case.value: len(case.fields) for case in draft.contract.cases} == {"rare": 1, "usual": 0}


@pytest.mark.parametrize(("by", "message"), [("typ", "has typ; try type"), ("n", "not text"), ("id", "over 500")])
def test_a_field_that_holds_no_type(eventgate, by, message):
    Path("a.jsonl").write_text("\n".join(json.dumps({"id": f"e{n}", "n": n, "type": "ab"[n % 2]}) for n in range(501)))
    outcome = eventgate("contract", "infer", "a.jsonl", "--by", by)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
