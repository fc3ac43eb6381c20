"""The acceptance table, and the report that is built around it."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import groupby
from typing import Any

from eventgate_ops.reconcile.request import Request
from eventgate_ops.render.documents import Block, Heading, Table

PASS, FAIL, PARTIAL, NOT_PROVEN, NOT_CHECKED = "pass", "fail", "partial", "not proven", "not checked"
_STATES = {
    "quarantined": "held in quarantine",
    "discarded": "discarded",
    "never-received": "never received",
    "outside-slice": "accepted outside the slice",
}
Row = tuple[str, str, str | None]
"""The observation, the result, and what is to be done unless it is a pass."""


def acceptance_table(request: Request, result: dict[str, Any]) -> list[dict[str, Any]]:
    spec, counts = request.contract.spec, result["counts"]
    rows: dict[str, Row] = {
        "checkpoint": (
            f"Both sides declare {request.checkpoint}. That is the caller's statement, not proof of a snapshot.",
            PASS,
            None,
        ),
        "coverage": _coverage(request, result),
        "uniqueness": _uniqueness(result["deliveries"]),
        "count": (
            f"Events: {counts['source']:,} in the source, {counts['target']:,} in the target.",
            PASS if counts["source"] == counts["target"] else FAIL,
            "Resolve the missing and unexpected events.",
        ),
        "totals": _totals(request, result),
        "identities": _identities(result),
        "values": (
            f"Changed: {counts['changed']:,}. Equal: {counts['equal']:,}.",
            FAIL if counts["changed"] else PASS if request.compared else NOT_CHECKED,
            "Decide which side is right for each changed value, and correct the other." if request.compared else None,
        ),
    }
    deciding = {"checkpoint", "coverage"}
    return [
        {
            "requirement": requirement,
            "observation": observation,
            "result": outcome,
            "owner": (spec.approver if requirement in deciding else None) or spec.owner,
            "pendingAction": None if outcome == PASS else action,
        }
        for requirement, (observation, outcome, action) in rows.items()
    ]


def _coverage(request: Request, result: dict[str, Any]) -> Row:
    said = [f"Columns compared: {', '.join(result['columns'])}."]
    said += [f"Not compared: {', '.join(result['notCompared'])}."] if result["notCompared"] else []
    if days := result["days"]:
        said += [f"Days compared ({days['timezone']}): {_ranges(days['compared'])}."] if days["compared"] else []
        said += [f"Days not compared, or only in part: {_ranges(days['notCompared'])}."] if days["notCompared"] else []
    if request.is_slice:
        outside = [f"before {_time(request.start)}"] if request.start else []
        outside += [f"from {_time(request.end)} on"] if request.end else []
        said.append(f"Nothing {' or '.join(outside)} was compared.")
    if result["withoutEventTime"]:
        said.append(f"Rows without an event time, and so in no slice: {result['withoutEventTime']:,}.")
    if nameless := (result["deliveries"] or {}).get("unidentified"):
        said.append(f"Deliveries without a valid identity, which cannot be compared: {nameless:,}.")
        return " ".join(said), FAIL, "Have the producer send those records again, with their identity."
    if not result["counts"]["source"] and not result["counts"]["target"]:
        said.insert(0, "Both sides are empty. Two empty sides prove no extraction.")
        return " ".join(said), NOT_PROVEN, "Confirm that there was nothing to extract."
    partial = request.is_slice or (request.columns is not None and result["notCompared"])
    return " ".join(said), PARTIAL if partial else PASS, "Compare the rest, or accept this scope."


def _uniqueness(deliveries: dict[str, int] | None) -> Row:
    if not deliveries:
        return "No identity is repeated and no row is invalid, on either side.", PASS, None
    said = (
        "No identity is repeated in the target. The source is {records:,} deliveries, in which resends are expected; "
        "invalid: {invalid:,}. Events with conflicting values or no valid one, left out of the source's totals: "
        "{unsettledEvents:,}."
    ).format(**deliveries)
    return said, FAIL if deliveries["unsettledEvents"] else PASS, "Have the producer say which value stands."


def _totals(request: Request, result: dict[str, Any]) -> Row:
    unequal, groups = result["unequalTotals"], len({*result["sourceTotals"], *result["targetTotals"]})
    if unequal is None:
        why = "Their columns are not all compared." if request.contract.totals_sum else "The contract has no totals."
        return why, NOT_CHECKED, None
    named = f": {', '.join(unequal[:5])}{' and more' if unequal[5:] else ''}" if unequal else ""
    said = f"{request.totalled[0].column} and count differ in {len(unequal):,} of {groups:,} groups{named}."
    return said, FAIL if unequal else PASS, "Trace each group's difference to its events."


def _identities(result: dict[str, Any]) -> Row:
    counts, states = result["counts"], result["missingByState"] or {}
    why = f" ({', '.join(f'{count:,} {_STATES[state]}' for state, count in states.items())})" if states else ""
    said = f"Missing from the target: {counts['missing']:,}{why}. Unexpected in it: {counts['unexpected']:,}."
    if result["rejectionsWithoutId"]:
        said += f" Rejections without an event id, which may be among them: {result['rejectionsWithoutId']:,}."
    actions = ["Replay or discard what is held."] if "quarantined" in states else []
    actions += (
        ["Deliver or account for the missing events."] if counts["missing"] > states.get("quarantined", 0) else []
    )
    actions += ["Account for the unexpected events."] if counts["unexpected"] else []
    return said, FAIL if actions else PASS, " ".join(actions)


def _ranges(days: list[date]) -> str:
    runs = [[day for _, day in run] for _, run in groupby(enumerate(days), lambda at: at[1].toordinal() - at[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def verdict(result: dict[str, Any]) -> str:
    if not result["same"]:
        return "The sides differ."
    return "The sides are the same" + ("." if result["acceptance"][1]["result"] == PASS else ", as far as compared.")


def report(result: dict[str, Any]) -> Iterator[Block]:
    yield Heading(1, f"Reconciliation: {result['contract']}")
    as_of = f" Store read as of {_time(result['asOf'])}." if result["asOf"] else ""
    yield "Source: {source}. Target: {target}. Contract version {contractVersion}.".format(**result) + as_of
    yield verdict(result)
    yield Heading(2, "Acceptance")
    rows = [[value or "none" for value in row.values()] for row in result["acceptance"]]
    yield Table(["requirement", "observation", "result", "owner", "pending action"], rows)
    for title, table in (("Totals", totals_table(result)), ("First differences", differences_table(result))):
        if table.rows:
            yield from (Heading(2, title), table)


def totals_table(result: dict[str, Any]) -> Table:
    sides = {side: result[f"{side}Totals"] for side in ("source", "target")}
    groups = sides["source"] | sides["target"]
    keys = list(next(iter(groups.values()), ()))
    rows = [
        [name, *(side.get(name, {}).get(key, 0) for key in keys for side in sides.values())] for name in sorted(groups)
    ]
    return Table(["group", *(f"{side} {key}" for key in keys for side in sides)], rows)


def _with_visible_ends(text: str) -> str:
    return f'"{text}"' if text and text != " ".join(text.split()) else text


def differences_table(result: dict[str, Any]) -> Table:
    def value(row: dict[str, Any], side: str) -> str:
        if row["difference"] != "changed":
            return ""
        return "null" if row[side] is None else f'"{row[side][:60]}"' + ("..." if row[side][60:] else "")

    rows = [
        [
            _with_visible_ends(row["eventId"]),
            row["difference"],
            row["column"] or row["explanation"] or "",
            value(row, "source"),
            value(row, "target"),
        ]
        for row in result["firstDifferences"]
    ]
    return Table(["event", "difference", "column or cause", "source", "target"], rows)
