"""JSON written from whole Arrow columns, and JSON read from a column of text."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.reasons import UNKNOWN_KEY
from eventgate.fields import Field
from eventgate.formats.payloads.cells import Cell, Cells
from eventgate.formats.payloads.json_cells import rows_with, unknown_part, value_cell
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.formats.payloads.key_trees import key_tree
from eventgate.support import strict_json
from eventgate.support.arrays import Mask, mask, patch

_quote = json.JSONEncoder(ensure_ascii=False).encode


def quoted(text: pa.Array) -> pa.Array:
    """JSON strings. Null stays null."""
    special = mask(pc.match_substring_regex(text, r'["\\\x00-\x1f]'))
    return patch(pc.binary_join_element_wise('"', text, '"', ""), special, text, _quote)


def objects(members: Mapping[str, pa.Array]) -> pa.Array:
    """JSON objects from each key's JSON texts. A null leaves its key out, and an object without keys is null."""
    pairs = [pc.binary_join_element_wise(f",{_quote(key)}:", values, "") for key, values in members.items()]
    joined = pc.binary_join_element_wise(*pairs, "", null_handling="replace")
    closed = pc.binary_join_element_wise(pc.binary_replace_slice(joined, 0, 1, "{"), "}", "")
    return pc.if_else(pc.equal(joined, ""), None, closed)


def embedded_cell(field: Field, text: pa.Array) -> tuple[Cell, Mask, pa.Array]:
    """The cell of an array or json field whose column holds JSON text.

    Also gives the rows in which an array's objects have unknown keys, and those keys as JSON.
    """
    values = [None if one is None else read_payload(one.encode()) for one in text.to_pylist()]
    cell = value_cell(field, values)  # a Fault is of no type that a field takes, so it comes out as wrong
    unknown = np.zeros(len(text), bool)
    if isinstance(cell.elements, Cells):
        unknown = rows_with(cell.elements.faults.pop(UNKNOWN_KEY), cell)
    rest: list[str | None] = [None] * len(text)
    members = key_tree(field.members)
    for row in np.flatnonzero(unknown).tolist():
        if isinstance(elements := values[row], list):
            rest[row] = strict_json.dumps([unknown_part(members, element) for element in elements])
    return cell, unknown, pa.array(rest, pa.string())
