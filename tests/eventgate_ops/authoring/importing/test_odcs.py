import pytest

from tests.eventgate_ops.authoring.drafts import accepts, columns

LOANS = """
apiVersion: v3.0.2
kind: DataContract
id: 7b1c
version: 1.2.0
description: {purpose: Books on loan.}
team: [{username: desk@library.example, role: Owner}]
slaProperties: [{property: latency, value: 4, unit: d}]
schema:
  - name: loans
    quality: [{type: sql, name: few late, query: SELECT 1, mustBe: 1}]
    properties:
      - {name: copy, logicalType: integer, primaryKey: true, primaryKeyPosition: 2}
      - {name: branch, logicalType: string, physicalType: varchar(3), primaryKey: true, primaryKeyPosition: 1}
      - {name: due, logicalType: date, required: true, logicalTypeOptions: {format: dd/MM/yyyy}}
      - {name: lent_at, logicalType: date, physicalType: timestamp}
      - {name: fine, logicalType: number, physicalType: 'decimal(6,2)', logicalTypeOptions: {minimum: 0}}
      - name: state
        logicalType: string
        quality: [{metric: invalidValues, arguments: {validValues: [out, back]}, mustBe: 0}]
      - name: reader
        logicalType: object
        properties: [{name: mail, logicalType: string, classification: restricted, unique: true}]
      - {name: notes, logicalType: array, items: {logicalType: string}}
  - name: branches
    properties: [{name: code, logicalType: string, primaryKey: true}]
"""


def test_an_odcs_contract(imported):
    contract, lost = imported(LOANS, name="loans.odcs.yaml")
    assert (contract.name, contract.spec.identity) == ("loans", ["branch", "copy"])
    assert (contract.spec.owner, contract.spec.description) == ("desk@library.example", "Books on loan.")
    assert columns(contract.fields) == {
        "copy": "integer",
        "branch": "string",
        "due": "date",
        "lent_at": "timestamp?",
        "fine": "decimal(6,2)?",
        "state": "string?",
        "reader.mail": "string?",
        "notes": "array<string>?",
    }
    assert contract.field("reader.mail").sensitive
    listed = " ".join(f"{where}: {what}" for where, what in lost)
    assert all(word in listed for word in ("branches", "reader.mail: unique", "few late", "slaProperties"))
    changes = [
        {},
        {"fine": 1.5, "state": "out"},
        {"branch": "four"},
        {"due": "2026-01-31"},
        {"fine": -1},
        {"state": "x"},
    ]
    records = [{"copy": 1, "branch": "N", "due": "31/01/2026"} | change for change in changes]
    assert accepts(contract, *records) == [True, True, False, False, False, False]


def test_another_object(imported):
    assert imported(LOANS, "--object", "branches", name="loans.yaml")[0].spec.identity == ["code"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LOANS, ["--object", "books"], "one of loans, branches"),
        (LOANS.replace("v3.0.2", "v2.2.0"), [], "only version 3"),
        ("apiVersion: v3.1.0", [], "no `schema`"),
        ("{apiVersion: v3.1.0, schema: [3]}", [], "not a valid schema"),
    ],
)
def test_a_contract_that_cannot_be_imported(refusal, text, options, message):
    assert message in refusal("loans.yaml", text, *options)
