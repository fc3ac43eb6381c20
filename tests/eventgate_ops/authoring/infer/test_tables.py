"""From a table as people save it, through `infer` and `run`, to its rows."""

from pathlib import Path

import pytest

from eventgate import load_contract

BODY = "".join(f"k{n},{n}.50,Faro\n" for n in range(1, 13))
HEADER, NAMES = "id,amount,city\n", ["id", "amount", "city"]


@pytest.fixture
def gated(eventgate):
    def run(text, *options):
        Path("a.csv").write_text(text)
        report = eventgate("contract", "infer", "a.csv", "--output", "a.yaml", "--json", *options).json
        counts = eventgate("run", "a.csv", "--contract", "a.yaml", "--dry-run", "--json").json
        doubts = "\n".join(one["message"] for one in report["doubts"])
        return load_contract("a.yaml"), (counts["acceptedEvents"], counts["quarantinedRecords"]), doubts

    return run


@pytest.mark.parametrize(
    ("text", "names", "accepted", "doubt"),
    [
        (",id\n0,a\n1,b\n", ["column_1", "id"], 2, "may be data"),
        (",id,city\nx,a,Faro\ny,b,Rio\n", ["column_1", "id", "city"], 2, "may be data"),
        ('"","id","n"\n"1","a",5\n"2","b",6\n', ["column_1", "id", "n"], 2, None),
        ('"id";"n"\n"1";"a";5\n"2";"b";6\n', ["column_1", "id", "n"], 2, None),
        ("id,,n\na,x,5\nb,y,6\n", ["id", "column_2", "n"], 2, None),
        (HEADER + BODY.replace("\n", ",\n"), NAMES, 12, None),
        ("id;city\na;Faro;\nb;Rio;\n", ["id", "city"], 2, "may be data"),
        (HEADER.replace("\n", ",\n") + BODY, NAMES, 12, None),
        ((HEADER + BODY).replace(",", "|").replace("Faro", "a, b, c, d"), NAMES, 12, None),
        ("id\nk1\nk;2\nk3\n", ["id"], 3, None),
        ("Sales,,\n" + HEADER + BODY, NAMES, 12, "taken for a title"),
        (BODY, ["column_1", "column_2", "column_3"], 12, "line 1 looks like data"),
        ("a,Faro\nb,Faro\nc,Rio\n", ["column_1", "column_2"], 3, "line 1 looks like data"),
        ("7,7\n", ["column_1", "column_2"], 1, "line 1 looks like data"),
        ("id,2025,2026\nk1,5,6\nk2,7,8\n", ["id", "2025", "2026"], 2, "may be data"),
        ((HEADER + BODY + "k13,,Rio\n").replace(",", ", "), NAMES, 13, "begin with a space"),
        (HEADER + 'k1,1.50,"Open\nk2,2.50,7"\n', NAMES, 1, "files.quote: none"),
        (HEADER + 'k1,1.50,"a\\, b"\n', NAMES, 1, "could be an escape"),
    ],
)
def test_no_row_is_lost_without_a_check(gated, text, names, accepted, doubt):
    contract, counts, doubts = gated(text)
    assert ([field.name for field in contract.fields], counts) == (names, (accepted, 0))
    assert doubt in doubts if doubt else not doubts


@pytest.mark.parametrize(
    ("text", "line", "doubt"),
    [
        (HEADER + BODY + "Total,84.00,\n", 14, "a total"),
        (HEADER + BODY + "GRAND TOTAL:,84.00,all\n", 14, "a total"),
        (HEADER + BODY + ",84.00,\n", 14, "a total"),
        (HEADER + "k0,0.50,Rio\nSubtotal,0.50,\n" + BODY.partition("\n")[2], 3, "a total"),
        (HEADER + BODY + "Exported on Monday,,\n", 14, "a closing note"),
        (HEADER + ",EUR,\n" + BODY, 2, "units"),
        (HEADER + "code,[€/kg],name\n" + BODY, 2, "units"),
        (HEADER + BODY + "k13,oops,Rio\n", 14, "a few values are not"),
        (HEADER + BODY + "k13,n/a,Rio\n", 14, "marker for null"),
        (HEADER + BODY.replace("Faro", '"Faro"') + 'k13,1.00,"Rio\n', 14, "closing one"),
    ],
)
def test_a_line_that_is_no_record_shapes_nothing_and_is_rejected(gated, text, line, doubt):
    contract, counts, doubts = gated(text)
    assert [(field.type, field.may_be_null) for field in contract.fields] == [
        ("string", False),
        ("decimal", False),
        ("string", False),
    ]
    assert counts == (12, 1) and doubt in doubts and f"(line {line}) would be rejected" in doubts


def test_a_total_is_found_at_the_end_of_a_file_that_is_only_sampled(gated):
    _, counts, doubts = gated("id,amount\n" + "".join(f"k{n},1.50\n" for n in range(12_000)) + "Total,18000.00\n")
    assert counts == (12_000, 1) and "line 12002 looks like a total" in doubts


def test_in_json_a_few_values_of_another_type_are_rejected_and_two_forms_are_loose(drafted):
    rows = [{"id": n, "amount": 1.5, "n": 2, "ref": 7, "ts_ns": 1767225600000000001} for n in range(20)]
    contract, report = drafted([*rows, rows[0] | {"id": 20, "amount": "none", "n": "3", "ref": "A7"}])
    kinds = [(field.type, field.spec.loose) for field in contract.fields[1:]]
    assert kinds == [("decimal", False), ("integer", True), ("string", True), ("timestamp", False)]
    assert [(one["code"], one["lines"]) for one in report["sample"]["reasons"]] == [("amount-format", [21])]
    assert {one["key"] for one in report["doubts"]} == {"fields.amount", "fields.n", "fields.ts_ns", "sample"}
