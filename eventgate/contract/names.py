"""Column names that BigQuery and DuckDB both take."""

import re
import unicodedata
from collections.abc import Container, Iterable

SAFE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")

# The gate's own columns, and the prefixes that BigQuery keeps for itself.
RESERVED_NAME = re.compile(
    r"_(event_id|record_id|fingerprint|received_at|judged_at|contract_version|run_id|extra|warnings|disputed)\Z"
    r"|_(table_|file_|partition|row_timestamp|_root__|colidentifier|change_)",
    re.IGNORECASE,
)


# The tables and views that a store can have, whatever its contract. A case's view cannot take one's name.
STORE_RELATIONS = frozenset(
    """accepted duplicates rejections metrics resolutions audit runs files contracts store_head verdicts
    latest_resolutions records open_rejections events counts totals latest events_between rejection_facts
    resolution_facts record_view settled_events changes settlings settling_due publications settled_hours settled_days
    settled_hashes settled_rejections""".split()  # noqa: SIM905
)


def own_name(name: str, taken: Container[str]) -> str:
    """For a column of the gate's own that is not reserved. A contract that has the name, in lower case, keeps it."""
    while name in taken:
        name = f"_gate{name}"
    return name


def own_among(columns: Iterable[str], name: str) -> str:
    """What `own_name` chose when a table was made, perhaps for another version. The gate's columns come last."""
    return [column for column in columns if re.fullmatch(f"(_gate)*{name}", column)][-1]


def safe_name(name: str, position: int) -> str:
    """A name with nothing usable becomes `column_N`, counting from 1."""
    return safe_letters(name) or f"column_{position}"


def safe_letters(name: str) -> str:
    """`preço` becomes `preco`. Empty for a name with nothing usable."""
    if SAFE_NAME.fullmatch(name):
        return name
    letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    safe = re.sub(r"[^A-Za-z0-9_]+", "_", letters).strip("_")[:199]
    return f"_{safe}" if safe[:1].isdigit() else safe
