"""From a table as people save it, through `infer` and `run`, to its rows."""

import random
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
        ('"id" "n"\n"1" "a b" 5\n"2" "c" 6\n', ["column_1", "id", "n"], 2, None),
        ('"id" "n"\n4 5\n2 6\n', ["id", "n"], 2, None),
        ("id,,n\na,x,5\nb,y,6\n", ["id", "column_2", "n"], 2, None),
        (HEADER + BODY.replace("\n", ",\n"), NAMES, 12, None),
        ("id;city\na;Faro;\nb;Rio;\n", ["id", "city"], 2, "may be data"),
        (HEADER.replace("\n", ",\n") + BODY, NAMES, 12, None),
        ((HEADER + BODY).replace(",", "|").replace("Faro", "a, b, c, d"), NAMES, 12, None),
        ("id\nk1\nk;2\nk3\n", ["id"], 3, None),
        ("Sales,,\n" + HEADER + BODY, NAMES, 12, "taken for a title"),
        (BODY, ["column_1", "column_2", "column_3"], 12, "line 1 looks like data"),
        ("a,Faro\nb,Faro\nc,Rio\n", ["column_1", "column_2"], 3, "line 1 looks like data"),
        ("k0,,Rio\n" + BODY, ["column_1", "column_2", "column_3"], 13, "line 1 looks like data"),
        ("k0,unknown,Faro\n" + BODY, ["k0", "unknown", "Faro"], 12, "may be data"),
        ("id,n\nShell,15\nEni,25\nTotal Energies,35\n", ["id", "n"], 3, None),
        ("id,n\nAna,1\nBea,2\nCid,3\n", ["id", "n"], 3, None),
        ("id,n\nAna,4\nBea,2\nMax,4\n", ["id", "n"], 3, None),
        ("id,n,m\nOral B,4,1\nCrest,2,3\nColgate Total,5,\nElmex,7,1\n", ["id", "n", "m"], 4, None),
        ("id,n\nOral B,1\nCrest,1\nColgate Total,2\nElmex,3\nZendium,1\nMeridol,5\n", ["id", "n"], 6, None),
        ("id,n,city\nAna,34,Faro\nBea,51,Rio\nCid,28,Rio\nMax,39,\n", ["id", "n", "city"], 4, None),
        ("id,n\nSuma,34\nRavi,28\nAsha,41\nKiran,30\n", ["id", "n"], 4, None),
        ("id,n,city\n1,5,Faro\n2,7,Rio\n3,9,\n", ["id", "n", "city"], 3, None),
        ("id\tn\tnote\nk1\t1\tone\\ntwo\nk2\t2\t\\N\n", ["id", "n", "note"], 2, "export it as CSV"),
        ("id\tn\tpath\nk1\t1\tC:\\new\\a\n", ["id", "n", "path"], 1, None),
        ("id;n\nk1;1,50\nk2;2,50-\n", ["id", "n"], 2, "negative amounts"),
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
        (HEADER + BODY + "Kopā,84.00,all\n", 14, "a total"),
        (HEADER + BODY + "Tout l'été\\x,84.00,all\n", 14, "a total"),
        (HEADER + BODY + "**Total**,1.00,all\n", 14, "a total"),
        ((HEADER + BODY + ",12084.00,\n").replace("k1,1.50", 'k1,"12,001.50"'), 14, "a total"),
        (HEADER + BODY.replace("k7", HEADER + "k7"), 8, "the header again"),
        (HEADER + "k0,unknown,Faro\n" + BODY, 2, "a few values are not"),
        (HEADER + BODY + ",84.00,\n", 14, "a total"),
        (HEADER + BODY + "NULL,84.00,NULL\n", 14, "a total"),
        (HEADER + BODY.replace("k5", "Dim Sum") + "Kopā,84.00,all\n", 14, "a total"),
        (HEADER + BODY + "Total for April,84.01,all\n", 14, "a total"),
        (HEADER + BODY + "Average,7.00,all\n", 14, "a total"),
        (HEADER + "Total,84.00,all\n" + BODY, 2, "a total"),
        (HEADER + "All shops total,84.00,all\n" + BODY, 2, "a total"),
        (HEADER + "--,------,----\n" + BODY, 2, "dashes"),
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


@pytest.mark.parametrize("label", ["Total", "Kopā", ""])
def test_a_total_is_found_at_the_end_of_a_file_that_is_only_sampled(gated, label):
    _, counts, doubts = gated("id,amount\n" + "".join(f"k{n},1.50\n" for n in range(12_000)) + f"{label},18000.00\n")
    assert counts == (12_000, 1) and "line 12002 looks like a total" in doubts


@pytest.mark.parametrize("gap", ["", "all"])
def test_subtotals_are_rejected_however_many_and_however_small_their_groups(gated, gap):
    text = "region,id,amount\n"
    for group in range(30):
        size = 1 + group % 3
        text += "".join(f"R{group},k{group}-{n},1.50\n" for n in range(size)) + f"R{group} Total,{gap},{size * 1.5}\n"
    contract, counts, doubts = gated(text + f"Grand Total,{gap},90.00\n")
    assert counts == (60, 31) and "line 3 looks like a total" in doubts and contract.spec.identity == ["id"]
    assert "conflict" not in doubts


@pytest.mark.parametrize("label", ["p{}@example.org Total", "Total for R{}"])
def test_the_rule_against_subtotals_names_no_group(gated, label):
    groups = (f"R{n},a{n},1.50\nR{n},b{n},2.00\n{label.format(n)},all,3.50\n" for n in range(600))
    contract, counts, _ = gated("who,id,amount\n" + "".join(groups))
    assert counts == (1200, 600) and label.format(7).split("@")[0] not in contract.text


def test_more_labels_than_the_rule_takes_are_a_check(gated):
    groups = (f"R{n},a{n},1.50\nR{n},b{n},2.00\nTotal R{n},t{n},3.50\n" for n in range(110))
    _, counts, doubts = gated("who,id,amount\n" + "".join(groups) + "Total Energies,x,9.99\n")
    assert counts == (231, 100) and "leaves out 10 more labels" in doubts


def test_a_product_whose_quantity_sometimes_adds_up_is_no_total(gated):
    pick = random.Random(1).choice
    dishes = ["Rice", "Tea", "Dim Sum", "Colgate Total", "Total Energies", "Soup"]
    _, counts, doubts = gated("id,dish,n\n" + "".join(f"{n},{pick(dishes)},{pick('123')}\n" for n in range(300)))
    assert counts == (300, 0) and not doubts


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ("".join(f"a{n},1.50\nb{n},2.00\nDaily Total,3.50\n" for n in range(5)), (10, 5)),
        ("a,1.50\nb,2.00\nOrder Total,3.50\nc,4\nd,5\ne,7\n", (5, 1)),
        ("Total,$30.25\nSpring,$10.00\nSummer,$20.25\n", (2, 1)),
        ("Total,6.1\nSpain,11.2\nItaly,5.0\nMalta,3.0\n", (3, 1)),
        ("k1,4\nk2,0\nk3,9\nk4,3\nAverage,4\nMin,0\nMax,9\n", (4, 3)),
        ("k1,$2.50\nk2,$9.00\nk3,$3.00\nMin,$2.50\nMax,$9.00\n", (3, 2)),
        ("a,1.50\nb,2.00\nTotal R0,3.50\nTotal Quality Logistics of Ohio LLC,9.99\nc,1.25\n", (4, 1)),
        ("a,3\nb,4\nFruit Total,7\nc,5\nd,0\nVeg Total,5\n", (4, 2)),
        ("a,30\nb,40\nFruit Total,70\nc,50\nVeg Total,50\n", (3, 2)),
        ("a,3\nb,2\nMonday Total,5\nc,8\nTuesday Total,8\nd,6\nFriday Total,6\n", (4, 3)),
        ("a,1\nb,2\nc,1\nd,3\nOrder Total,7\ne,4\nf,5\ng,7\n", (7, 1)),
        ("a,$3.00\nb,$4.00\nc,$5.00\nOrder Total,$12.00\n", (3, 1)),
        ("Suma,35\nWiosna,10\nLato,20\n", (2, 1)),
        ("k1,4\nk2,0\nk3,9\nMin,0\n", (3, 1)),
        ("k1,4 kg\nk2,2 kg\nk3,9 kg\nMin,2 kg\nMax,9 kg\n", (3, 2)),
        ("Ana,34\nBea,51\nCid,28\nMax,39\nAverage,38\n", (4, 1)),
        ("Ana,34\nBea,51\nCid,28\nAverage,37.7\n", (3, 1)),
        ("Excellent,12\nGood,30\nPoor,4\nAverage,17\n", (4, 0)),
        ("k1,1.264\nk2,9.432\nk3,3.127\nAverage,4.61\nMax,9.43\n", (3, 2)),
        ("k1,00:04:10\nk2,00:12:00\nk3,00:09:30\nMax,00:12:00\n", (3, 1)),
        ("".join(f"a{n},3\nb{n},2\nDaily Total,{total}\n" for n, total in enumerate("5565")), (8, 4)),
        ("a,3\nb,4\nFruit Total,7\nc,1\nd,2\nVeg Total,3\n", (4, 2)),
        ("a,1.5\nb,2.5\nMonday Total,4.0\nc,3.0\nd,2.5\ne,1.0\n", (5, 1)),
        ("10,a\n20,b\n30,Subtotal\n15,c\n26,d\n41,Subtotal\n", (4, 2)),
        ("Ana,4\nBea,0\nCid,9\nMin,0\nMax,9\n", (3, 2)),
    ],
)
def test_totals_with_little_to_show_for_them(gated, rows, counts):
    assert gated("name,figure\n" + rows)[1] == counts


@pytest.mark.parametrize("first", ["L{}", "2026-01-1{}", "Office"])
@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        (["Paper,1.50", "Ink,2.00", "Toner,4.00", "Total,7.50"], (3, 1)),
        (["a,1.50", "b,2.00", "Daily Total,3.50", "c,4.00", "d,1.25", "Daily Total,5.25"], (4, 2)),
        (["a,1.50", "b,2.00", "Sub Total,3.50", "c,4.00", "d,1.25", "Sub Total,5.25", "Total,8.75"], (4, 3)),
        (["a,1.50", "Colgate Total,2.20", "Sub Total,3.70", "c,4.00", "d,1.25", "Sub Total,5.25"], (4, 2)),
        (["Shell,1.50", "Esso,2.00", "Aral,4.00", "Total,3.10"], (4, 0)),
    ],
)
def test_a_label_behind_another_cell_is_a_total_if_it_adds_up(gated, first, rows, counts):
    assert gated("key,item,amount\n" + "".join(f"{first.format(n)},{row}\n" for n, row in enumerate(rows)))[1] == counts


@pytest.mark.parametrize(
    "text",
    [
        "name,email,city\nAna,a@x.org,Faro\nBea,b@x.org,Rio\nCid,c@x.org,Rio\nMax,m@x.org,\n",
        *(f"name,paid,city\nAna,$34,Faro\nBea,$51,Rio\nCid,$28,Rio\nMax,{paid},\n" for paid in ("", "$0", "$39")),
        "id,n\nAim,1.0\nCrest,1.0\nColgate Total,2.0\nElmex,3.0\nZendium,1.0\nMeridol,5.0\n",
        "id,item,n\n3,Crest,4\n7,Elmex,2\n10,Colgate Total,5\n11,Aim,3\n12,Zendium,1\n14,Meridol,8\n",
        "id,dish,n\n"
        + "".join(f"{n}1,Rice,1\n{n}2,Tea,1\n{n}3,Dim Sum,{sold}\n" for n, sold in enumerate("252", 1))
        + "41,Rice,1\n42,Tea,3\n43,Soup,2\n",
    ],
)
def test_a_record_that_only_sounds_like_a_total_is_kept(gated, text):
    assert gated(text)[1] == (text.count("\n") - 1, 0)


def test_a_subtotal_of_nothing_behind_a_date_goes_with_those_that_add_up(gated):
    rows = ["a,10", "b,12", "East Total,22", "c,15", "d,3", "West Total,18", "e,0", "South Total,0"]
    assert gated("date,item,n\n" + "".join(f"2026-01-01,{row}\n" for row in rows))[1] == (5, 3)
    assert "' Total'" in Path("a.yaml").read_text()


@pytest.mark.parametrize(
    "figures", [("20.00", "(5.00)", "50.00", "65.00"), ("20%", "30%", "50%", "100%")], ids=["brackets", "percent"]
)
def test_figures_add_up_as_a_report_writes_them(gated, figures):
    rows = zip(["a", "b", "c", "Total"], figures, strict=True)
    assert gated("date,item,n\n" + "".join(f"2026-01-01,{item},{n}\n" for item, n in rows))[1] == (3, 1)


@pytest.mark.parametrize(
    ("figures", "closing"),
    [
        ("12 15 11 16", "Average,14"),
        ("3 4 4 2", "Average,3.3"),
        ("34 51 28 40", "Average:,38.25"),
        ("12% 16% 11% 13%", "Average,13%"),
        ("00:10 00:20 00:30 00:20", "Average,00:20"),
        ("34 51 28 34", "Median,34"),
        ("34 51 28 40", "Count,4"),
    ],
)
def test_a_lone_statistic_below_names_is_no_record(gated, figures, closing):
    rows = "".join(f"{name},{n}\n" for name, n in zip(["Ana", "Bea", "Cid", "Dan"], figures.split(), strict=True))
    _, counts, doubts = gated(f"name,n\n{rows}{closing}\n")
    assert counts == (4, 1) and "line 6" in doubts.lower()


def test_an_average_below_a_long_list_need_not_be_the_plain_mean(gated):
    rows = "".join(f"Team {letter},{n}\n" for n, letter in enumerate("ABCDEFGHIJKL", 10))
    assert gated(f"name,n\n{rows}Average,19\n")[1] == (12, 1)


def test_both_levels_of_a_pivot_table_are_totals(gated):
    text = "region,city,shop,n\n"
    for region, cities in (("East", ["Rome", "Bari"]), ("West", ["Faro", "Vigo"])):
        text += "".join(f"{region},{c},{c}1,10\n{region},{c},{c}2,12\n,{c} Total,,22\n" for c in cities)
        text += f"{region} Total,,,44\n"
    contract, counts, _ = gated(text + "Grand Total,,,88\n")
    assert counts == (8, 7) and not any(field.may_be_null for field in contract.fields)


@pytest.mark.parametrize(
    ("rows", "counts"),
    [
        ("France,Total,68\nSpain,Total,48\nItaly,Total,59\nPoland,Total,37\nEurope,Total,212\n", (4, 1)),
        ("a,Total sales,12\nb,Total sales,80\nNorth Total,,92\nc,Total sales,50\nSouth Total,,50\n", (3, 2)),
    ],
)
def test_records_that_speak_of_totals_hide_no_total(gated, rows, counts):
    assert gated("place,measure,n\n" + rows)[1] == counts


@pytest.mark.parametrize("marker", ["-", "NA", "*"])
def test_a_label_is_found_behind_a_marker(gated, marker):
    _, counts, _ = gated(f"id,name,n\nk1,Ana,4\nk2,Bea,2\nk3,Cid,9\n{marker},Total,14\n")
    assert counts == (3, 1)


def test_statistics_below_a_total_are_rejected_with_it(gated):
    _, counts, _ = gated("name,n\nAna,4\nBea,2\nCid,9\nTotal,15\nAverage,5\nMin,2\nMax,9\n")
    assert counts == (3, 4)


def test_a_repeated_header_above_text_is_rejected_by_a_rule(gated):
    _, counts, doubts = gated("id,city\nk1,Faro\nid,city\nk2,Rio\n")
    assert counts == (2, 1) and "(line 3) would be rejected as not-a-record" in doubts


def test_a_quote_far_into_a_file_swallows_no_row(gated):
    plain = "".join(f"m{n}\t{'x' * 120}\t1990\n" for n in range(9000))
    contract, counts, _ = gated("id\ttitle\tn\n" + plain + 'a\t"Open\t1\nb\tmid\t2\nc\t12"\t3\n')
    assert (contract.spec.files.quote, counts) == ("none", (9003, 0))


@pytest.mark.parametrize(
    ("usual", "odd", "declared", "rejected", "doubt"),
    [
        ("{}.50", "01.04.2025", ("decimal", 2), 1, "a few values are not"),
        ("{}.50", "1.2.3.4.5.6.7.8", ("decimal", 2), 1, "a few values are not"),
        ("{}.50", "0.30000000000000004", ("float", None), 0, "for exact totals"),
        ("{}", "007", ("string", None), 0, "use integer"),
        ("{}", "1e+05", ("integer", None), 0, None),
    ],
)
def test_one_odd_value_changes_no_type_without_a_check(gated, usual, odd, declared, rejected, doubt):
    contract, counts, doubts = gated(
        "id,v\n" + "".join(f"k{n},{usual.format(n)}\n" for n in range(60)) + f"k60,{odd}\n"
    )
    assert ((contract.fields[1].type, contract.fields[1].spec.scale), counts) == (declared, (61 - rejected, rejected))
    assert doubt in doubts if doubt else not doubts


def test_a_space_before_a_quote_is_named_as_the_cause(eventgate):
    Path("a.csv").write_text('id, name, n\n1, "Silva, Ana", 5\n2, "Reis, Rui", 6\n')
    assert "without a space after each delimiter" in eventgate("contract", "infer", "a.csv").err


def test_a_folder_whose_first_file_has_no_records_is_drafted_from_another(eventgate):
    Path("parts").mkdir()
    Path("parts/0.csv").write_text(HEADER)
    Path("parts/1.csv").write_text(HEADER + BODY)
    report = eventgate("contract", "infer", "parts", "--json").json
    assert report["sampledRecords"] == 12 and report["doubts"][0]["message"] == "only 1.csv was read, of 2 files"


def test_in_json_a_few_values_of_another_type_are_rejected_and_two_forms_are_loose(drafted):
    rows = [{"id": n, "amount": 1.5, "n": 2, "ref": 7, "ts_ns": 1767225600000000001} for n in range(20)]
    contract, report = drafted([*rows, rows[0] | {"id": 20, "amount": "none", "n": "3", "ref": "A7"}])
    kinds = [(field.type, field.spec.loose) for field in contract.fields[1:]]
    assert kinds == [("decimal", False), ("integer", True), ("string", True), ("timestamp", False)]
    assert [(one["code"], one["lines"]) for one in report["sample"]["reasons"]] == [("amount-format", [21])]
    assert {one["key"] for one in report["doubts"]} == {"fields.amount", "fields.n", "fields.ts_ns", "sample"}
