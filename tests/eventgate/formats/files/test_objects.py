import json

import pytest

from eventgate.support.errors import InvalidInput

ROWS = [("a", '}{"\\', 1), ("b", None, 2), ("c", "é", 3)]
OBJECTS = [dict(zip(("id", "note", "n"), row, strict=True)) for row in ROWS]
A, B, C = map(json.dumps, OBJECTS)
SPREAD = [json.dumps(one, indent=2) for one in OBJECTS]


@pytest.mark.parametrize("split_bytes", [1, 60, 1 << 20])
@pytest.mark.parametrize("name", ["a.json", "delivery-1"])
@pytest.mark.parametrize(
    "data", [A + B + C, f"\ufeff{A} {B}\r\n{C}\r\n\r\n", "\n".join(SPREAD), f"{A}\n{SPREAD[1]}\n{C}\n", "".join(SPREAD)]
)
def test_objects_that_follow_one_another_are_rows(reader, name, data, split_bytes):
    assert reader.outcomes(name, data, split_bytes=split_bytes) == ROWS
    assert reader.records(name, data, split_bytes=split_bytes)["line"].to_pylist() == [1, 2, 3]


def test_a_bad_one_is_rejected_alone_and_a_cut_one_refuses_the_file(reader):
    assert reader.outcomes("a.json", A + '{"id": NaN}' + C) == [ROWS[0], ["payload-syntax"], ROWS[2]]
    for data in (A + B + C[:-1], A + B + "}" + C, A + B + "x"):
        with pytest.raises(InvalidInput, match="object 3 is cut off"):
            reader.plan("a.json", data)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("end", range(1, len(B)))
def test_a_cut_line_of_json_lines_swallows_no_other(reader, name, end):
    assert reader.outcomes(name, f"{A}\n{B[:end]}\n{C}\n{A}\n") == [ROWS[0], ["payload-syntax"], ROWS[2], ROWS[0]]


def test_json_lines_with_a_lost_line_break_and_a_cut_line_is_still_read_by_line(reader):
    bad = ["payload-syntax"]
    assert reader.outcomes("a.json", f"{A}\n{B}{B}\n{B[:9]}\n{C}\n") == [ROWS[0], bad, bad, ROWS[2]]


def test_json_lines_stays_one_record_to_a_line(reader):
    assert reader.outcomes("a.jsonl", f"{A}{B}\n{C}\n") == [["payload-syntax"], ROWS[2]]
