"""From a request to its result."""

from collections.abc import Iterable
from typing import Any

from eventgate.fields import Field
from eventgate.fields.hashed import HashField
from eventgate.support.errors import InvalidInput, RunFailed
from eventgate.support.scratch import scratch_folder
from eventgate.support.secret import read_secret
from eventgate_ops.reconcile.acceptance import acceptance_table
from eventgate_ops.reconcile.comparison import Comparison, comparing
from eventgate_ops.reconcile.differences import difference_rows, write_differences
from eventgate_ops.reconcile.request import Request, zone_of
from eventgate_ops.reconcile.sides import Side, StoreSide, open_side
from eventgate_ops.reconcile.staged import Layout, StagedSide, stage_sides
from eventgate_ops.reconcile.totals import totals_of
from eventgate_ops.render.masking import MASK, Masking

SHOWN = 10
_NAMES = ("source", "target")


def dry_run(request: Request) -> dict[str, Any]:
    """What would be read. No row is, so `same` is unknown."""
    return {"dryRun": True, "same": None} | _plan(request, _sides(request))


def reconcile(request: Request, *, listed: int | None = None, differences: str | None = None) -> dict[str, Any]:
    """What `reconcile --json` prints. `listed` limits each list of events; `differences` is a file to write."""
    sides = _sides(request)
    plan = _plan(request, sides)
    if plan["overMaxBytes"]:
        raise InvalidInput(
            f"this would read {plan['estimatedBytes']:,} bytes; raise --max-bytes, or use --columns or --from"
        )
    layout = Layout(request, _masking(request, sides), empty_is_null=not all(side.keeps_null_arrays for side in sides))
    with scratch_folder() as scratch:
        try:
            source, target = stage_sides(sides, layout, scratch)
        except OSError as error:
            raise RunFailed(f"could not stage the sides in {scratch}: {error}") from error
        with comparing(layout, source, target, scratch) as comparison:
            _refuse_faults(comparison, source, target)
            result = _compare(comparison, sides[1], source, target, listed)
            first = difference_rows(comparison.differences(SHOWN), layout)
            result["firstDifferences"] = [row for rows in first for row in rows.to_pylist()][:SHOWN]
            if differences:
                write_differences(difference_rows(comparison.differences(), layout), differences)
    result |= {"source": request.source, "target": request.target, "checkpoint": request.checkpoint}
    result |= {"contract": request.contract.name, "contractVersion": request.contract.version}
    result |= {
        "asOf": max(
            (side.scope.as_of for side in sides if isinstance(side, StoreSide) and side.scope.as_of), default=None
        )
    }
    result |= _coverage(request, sides, source, target)
    return result | {"acceptance": acceptance_table(request, result)}


def _sides(request: Request) -> list[Side]:
    sides = [
        open_side(request.source, request, envelope=request.envelope),
        open_side(request.target, request, request.target_contract),
    ]
    if request.as_of and not any(isinstance(side, StoreSide) for side in sides):
        raise InvalidInput("--as-of reads a store as it was, and neither side is a store; leave it out")
    _refuse_two_secrets(request, sides)
    return sides


def _refuse_two_secrets(request: Request, sides: list[Side]) -> None:
    """Their hashes would differ for every value."""

    def has_hashes(fields: Iterable[Field]) -> bool:
        return any(isinstance(part, HashField) for field in fields for part in field.walk())

    if has_hashes(request.needed):
        checks = {
            side.secret_check() if has_hashes(side.fields.values()) else read_secret(request.contract.secret).check
            for side in sides
        }
        if len(checks) > 1:
            raise InvalidInput("the sides are hashed with different secrets; give the store's, or use --columns")


def _plan(request: Request, sides: list[Side]) -> dict[str, Any]:
    plans = [side.plan() for side in sides]
    total = sum(plan["estimatedBytes"] or 0 for plan in plans)
    return dict(zip(_NAMES, plans, strict=True)) | {
        "estimatedBytes": total,
        "lowerBound": any(plan["lowerBound"] for plan in plans),
        "overMaxBytes": request.max_bytes is not None and total > request.max_bytes,
    }


def _masking(request: Request, sides: list[Side]) -> Masking:
    """What either side calls sensitive is masked on both."""
    hidden = {field for field in request.needed if field.sensitive}
    for side in sides:
        stored = Masking.of(side.catalog) if isinstance(side, StoreSide) else Masking()
        hidden |= {field for field, own in side.fields.items() if own.sensitive or stored.hides(own)}
    return Masking(frozenset(field.column.lower() for field in hidden), bool(hidden & {*request.identity}))


def _refuse_faults(comparison: Comparison, source: StagedSide, target: StagedSide) -> None:
    layout, faults = comparison.layout, []
    fix = "correct that, as nothing is dropped to make a comparison pass"
    for name, staged in zip(_NAMES, (source, target), strict=True):
        if name == "source" and layout.request.deliveries:
            continue
        if staged.invalid:
            rows = "row" if staged.invalid == 1 else "rows"
            places = _few([place for place, _ in staged.first_invalid], staged.invalid)
            faults.append(f"the {name} has {staged.invalid:,} invalid {rows}: {places} [{staged.first_invalid[0][1]}]")
        count, first = comparison.repeated(name)
        if count:
            named = [repr(layout.masking.event_id(event_id[:80])) for event_id in first]
            identities = "identity" if count == 1 else "identities"
            faults.append(f"the {name} has {count:,} repeated {identities}: {_few(named, count)}")
        if faults and name == "source":
            fix = "correct that, or add --deliveries if the source is raw deliveries"
    if faults:
        raise InvalidInput("; ".join([*faults, fix]))


def _few(names: list[str], count: int) -> str:
    return ", ".join(names) + (f" and {count - len(names):,} more" if count > len(names) else "")


def _compare(
    comparison: Comparison, side: Side, source: StagedSide, target: StagedSide, listed: int | None
) -> dict[str, Any]:
    layout, events, deliveries = comparison.layout, source.rows, None
    if layout.request.deliveries:
        events, unsettled = comparison.collapse_deliveries()
        deliveries = {"records": source.rows, "invalid": source.invalid, "unidentified": source.unidentified}
        deliveries["unsettledEvents"] = unsettled
    counts, hidden = comparison.find_differences(), layout.masking.hides_event_ids

    def named(event_ids: Iterable[str]) -> list[str]:
        return [f"{MASK} {number}" if hidden else event_id for number, event_id in enumerate(event_ids, 1)]

    changed = comparison.changed(listed)
    result: dict[str, Any] = {
        "same": not any(counts.values()) and not source.unidentified,
        **{kind: named(comparison.ids(kind, listed)[0].to_pylist()) for kind in ("missing", "unexpected")},
        "changed": dict(zip(named(changed), changed.values(), strict=True)) if hidden else changed,
        **totals_of(comparison),
        "counts": {"source": events, "target": target.rows, "equal": events - counts["missing"] - counts["changed"]}
        | counts,
        "deliveries": deliveries,
        "missingByState": None,
        "explanations": None,
        "rejectionsWithoutId": None,
    }
    if isinstance(side, StoreSide):
        known = side.store.events.why_absent(comparison.ids("missing"), side.scope) if counts["missing"] else ()
        states = comparison.explain(known)
        explained = [{"state": state, "reasons": reasons} for _, state, reasons in comparison.explanations(listed)]
        result |= {"missingByState": states, "explanations": dict(zip(result["missing"], explained, strict=True))}
        if "never-received" in states:  # such an event may be among these
            result["rejectionsWithoutId"] = side.store.rejections.without_event_id(side.scope)
    return result


def _coverage(request: Request, sides: list[Side], source: StagedSide, target: StagedSide) -> dict[str, Any]:
    compared = [field.column for field in (*request.identity, *request.compared)]
    others = [field.column for field in request.contract.fields] + [name for side in sides for name in side.unread]
    days = None
    if request.event_time and not _masking(request, sides).hides(request.event_time):
        days = {
            "timezone": zone_of(request.contract).key,
            "compared": sorted(source.days_inside | target.days_inside),
            "notCompared": sorted(source.days_outside | target.days_outside),
        }
    return {
        "columns": sorted(compared),
        "notCompared": sorted(set(others) - set(compared)),
        "from": request.start,
        "to": request.end,
        "days": days,
        "withoutEventTime": source.untimed + target.untimed,
    }
