"""`eventgate.gate`: records that a program holds, judged without Beam or a store."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from eventgate.contract import Contract
from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Gated:
    """The tables have the columns of a store's, and their rows are in the order of the input."""

    accepted: "pa.Table"
    duplicates: "pa.Table"
    rejections: "pa.Table"
    counts: dict[str, Any]
    """With the keys of `run --json`."""


def gate(
    records: Any, contract: "Contract | str | os.PathLike[str]" = "payments", *, received_at: datetime | None = None
) -> Gated:
    """Judge a data frame, or an iterable of dicts, bytes or text, all together, as `eventgate run` judges a file.

    A record's id is its position, in eleven digits. A bad record is a rejection; a mistake in the contract, or a frame
    that cannot be the contract's, raises InvalidInput; and something that is no record at all raises TypeError.
    """
    from eventgate.in_memory.verdicts import tables_and_counts  # Arrow is slow to import

    if received_at is not None and not (isinstance(received_at, datetime) and received_at.tzinfo):
        raise InvalidInput("received_at must be a datetime with a time zone")
    tables, counts = tables_and_counts(load_contract(contract), records, received_at or datetime.now(UTC))
    return Gated(**tables, counts=counts)
