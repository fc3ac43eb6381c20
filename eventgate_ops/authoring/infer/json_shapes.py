"""What is in doubt about where a JSON file has its records."""

from typing import Any

from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import Sample

A_WHOLE_TABLE = (
    "the file is one object, which looks like a whole table; if it is, export an object for each row, "
    'as pandas does with to_json(orient="records")'
)


def shape_doubts(sample: Sample, files: FilesSpec) -> list[str]:
    if sample.file.rows_at and not files.records_at:
        return [
            f"the records are taken from the list {sample.file.rows_at!r}, and the keys beside it are not read; "
            "if the whole file is one record, put it on one line in a .jsonl file"
        ]
    return [A_WHOLE_TABLE] if is_table_in_one_record(sample) else []


def is_table_in_one_record(sample: Sample) -> bool:
    """As a data frame is saved by column, by index or split."""
    if sample.kind not in ("document", "lines") or len(sample.rows) != 1:
        return False
    (record,) = sample.rows
    outlines = set(map(_outline, record.values()))
    return {"columns", "data"} <= record.keys() or (len(record) > len(outlines) == 1 and None not in outlines)


def _outline(value: Any) -> frozenset[str] | int | None:
    return frozenset(value) if isinstance(value, dict) else len(value) if isinstance(value, list) else None
