"""Prints the records that a replay or a discard is about and, in a preview, their values and the totals' change."""

from typing import Any

from eventgate_ops.cli.output import print_table, say
from eventgate_ops.render.outcomes import (
    CAUSES,
    RecordList,
    group_text,
    lacking_text,
    record_lists,
    remains_text,
    signed,
)

_FIELDS = 4
_HEADINGS = {"was": "was", "state": "state", "heldFor": "held for", "why": "why", "reasons": "reasons"}


def print_outcome(result: dict[str, Any]) -> None:
    for listed in record_lists(result):
        say()
        _print_list(result, listed)
    for why in result.get("stillOpenBecause", ()):
        say(f"  {why}: {CAUSES[why]}")
    if result["applied"]:
        return
    if result["totals"]:
        say()
        lines = [[group_text(line), signed(line["events"]), signed(line["sum"])] for line in result["totals"]]
        title = f"Change in the totals{_first(len(lines), result['totalsGroups'])}"
        print_table(["", "events", result["totalsOf"] or ""], lines, title=title)
    if result["notShownBecause"]:
        say(f"Not everything is shown, since {result['notShownBecause']}", color="yellow")
    if result.get("changedRecords") == 0:
        say("This would change no record.", color="yellow")


def _print_list(result: dict[str, Any], listed: RecordList) -> None:
    rows = listed.rows
    columns = {"record": [row["recordId"] for row in rows], "event": [row["eventId"] or "" for row in rows]}
    columns |= {heading: [row[key] for row in rows] for key, heading in _HEADINGS.items() if key in rows[0]}
    if listed.kind == "discarded" and "remains" in result:
        columns["left of its event"] = [remains_text(result["remains"].get(record)) for record in columns["record"]]
    if result.get("values"):
        columns["values"] = [_values_text(result, record) for record in columns["record"]]
    title = f"{listed.title}{_first(len(rows), listed.total)}"
    print_table(list(columns), zip(*columns.values(), strict=True), title=title)


def _values_text(result: dict[str, Any], record_id: str) -> str:
    values = [f"{name} {'null' if text is None else text}" for name, text in result["values"][record_id].items()]
    return lacking_text(result, record_id) or ", ".join(values[:_FIELDS] + ["…"] * (len(values) > _FIELDS))


def _first(shown: int, total: int) -> str:
    return f" (the first {shown:,} of {total:,})" if shown < total else ""
