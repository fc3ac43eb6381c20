"""Column names that BigQuery and DuckDB both take."""

import re
import unicodedata

SAFE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")

# The gate's own columns, and the prefixes that BigQuery keeps for itself.
RESERVED_NAME = re.compile(
    r"_(event_id|record_id|fingerprint|received_at|judged_at|contract_version|run_id|extra|warnings|disputed)\Z"
    r"|_(table_|file_|partition|row_timestamp|_root__|colidentifier|change_)",
    re.IGNORECASE,
)


def safe_name(name: str, position: int) -> str:
    """`preço` becomes `preco`. A name with nothing usable becomes `column_N`, counting from 1."""
    if SAFE_NAME.fullmatch(name):
        return name
    letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    safe = re.sub(r"[^A-Za-z0-9_]+", "_", letters).strip("_")[:199]
    if not safe:
        return f"column_{position}"
    return f"_{safe}" if safe[0].isdigit() else safe
