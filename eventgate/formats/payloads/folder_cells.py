"""Cells from the `name=value` folders that a record's file was in."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.contract.model import Contract
from eventgate.contract.reasons import OTHER_THAN_FOLDER
from eventgate.fields import places_of
from eventgate.formats.payloads.by_case import Read
from eventgate.formats.payloads.cells import Cells
from eventgate.formats.payloads.column_names import match_columns
from eventgate.formats.payloads.csv_cells import text_cell
from eventgate.support.arrays import mask, nulls


def with_folder_values(
    contract: Contract, payloads: pa.Array, *, read: Read, values: Mapping[str, str | None], corrected: bool
) -> Cells:
    """A record with another value of its own is at fault, unless it is a correction, which may mend the folder's."""
    cells, texts = read(contract, payloads), list(values.values())
    positions = match_columns(contract.fields, list(values)).positions
    for place in (place for place in places_of(contract.fields) if place.is_scalar and place.name in positions):
        own, text = cells.by_name[place.name], pa.scalar(texts[positions[place.name]], pa.string())
        cell = cells.by_name[place.name] = text_cell(place, pa.repeat(text, len(payloads)), contract.spec.files.nulls)
        cell.wrong = own.wrong
        if corrected:
            cell.text = pc.coalesce(own.text, cell.text)
        elif own.text.null_count < len(payloads):
            same = mask(pc.equal(place.read(own.text, standard=own.standard), place.read(cell.text)))
            differs = ~nulls(own.text) & ~same & ~mask(pc.equal(own.text, cell.text))
            cells.faults[OTHER_THAN_FOLDER] = differs | cells.faults.get(OTHER_THAN_FOLDER, False)
    return cells
