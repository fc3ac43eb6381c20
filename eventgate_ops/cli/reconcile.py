"""`eventgate reconcile`."""

import os
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

import click

from eventgate.contract import Contract
from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_json, print_table, say

_SUFFIXES = {"--report": (".md", ".markdown", ".html", ".htm"), "--differences": (".csv", ".parquet")}
_COLORS = {"pass": "green", "fail": "red"}
_GROUPS_SHOWN = 20


@click.command()
@click.argument("source")
@click.argument("target")
@options.contract_option
@click.option("--target-contract", metavar="CONTRACT", help="For a target that spells its values differently.")
@click.option("--checkpoint", metavar="LABEL", help="The point at which both sides were taken, such as a closing.")
@click.option("--source-checkpoint", metavar="LABEL", help="In place of --checkpoint; must equal the target's.")
@click.option("--target-checkpoint", metavar="LABEL", help="In place of --checkpoint; must equal the source's.")
@click.option("--columns", multiple=True, metavar="A,B", help="Compare only the identity and these fields.")
@click.option("--deliveries", is_flag=True, help="The source is raw deliveries, in which resends are expected.")
@click.option("--envelope", type=click.Choice(["pubsub"]), help="The source's lines are Pub/Sub messages, as for run.")
@click.option("--from", "start", metavar="TIME", help="Only events from this event time on.")
@click.option("--to", "end", metavar="TIME", help="Only events before this event time.")
@options.as_of_option
@click.option("--report", metavar="FILE", help="Write the acceptance table: .md or .html.")
@click.option("--differences", metavar="FILE", help="Write every difference, with both values: .csv or .parquet.")
@options.max_bytes_option
@click.option("--dry-run", is_flag=True, help="Show the SQL and the estimated bytes, and compare nothing.")
@options.json_option
def reconcile(source: str, target: str, *, as_json: bool, **given: Any) -> int:
    """Compare two data sets record by record. Exit 1 if they differ.

    SOURCE and TARGET are each a file or glob, a store, or bq://project.dataset.table.

    \b
    Example:
      eventgate reconcile ledger.csv trades.duckdb --contract trades --checkpoint close-2026-01-31
    """
    from eventgate_ops.reconcile import acceptance, reconciliation
    from eventgate_ops.reconcile.request import Request
    from eventgate_ops.render import documents

    checkpoint = _checkpoint(given["checkpoint"], given["source_checkpoint"], given["target_checkpoint"])
    for flag in _SUFFIXES:
        _check_output(flag, given[flag[2:]], source, target)
    contract = _contract(given["contract"], source, target)
    request = Request(
        source,
        target,
        contract,
        checkpoint,
        target_contract=load_contract(given["target_contract"]) if given["target_contract"] else None,
        columns=tuple(name.strip() for names in given["columns"] for name in names.split(",")) or None,
        start=_bound("--from", given["start"], contract),
        end=_bound("--to", given["end"], contract),
        **{name: given[name] for name in ("deliveries", "envelope", "as_of", "max_bytes")},
    )
    if given["dry_run"]:
        plan = reconciliation.dry_run(request)
        (print_json if as_json else _print_plan)(plan)
        return int(plan["overMaxBytes"])
    try:
        result = reconciliation.reconcile(request, listed=None if as_json else 0, differences=given["differences"])
        if given["report"]:
            documents.write(list(acceptance.report(result)), given["report"])
    except OSError as error:
        raise InvalidInput(
            f"cannot write {error.filename}: {error.strerror}; check --report and --differences"
        ) from error
    (print_json if as_json else _print_result)(result)
    return int(not result["same"])


def _checkpoint(both: str | None, source: str | None, target: str | None) -> str:
    labels = {both if label is None else label for label in (source, target)} | ({both} if both is not None else set())
    if not all(label and label.strip() for label in labels):
        raise InvalidInput("both sides need a checkpoint; say when they were taken with --checkpoint LABEL")
    if len(labels) > 1:
        raise InvalidInput("the checkpoints differ; take both sides at the same one")
    return labels.pop() or ""


def _check_output(flag: str, location: str | None, *sides: str) -> None:
    from eventgate.support import locations

    if location is None:
        return
    if not location.lower().endswith(_SUFFIXES[flag]):
        raise InvalidInput(f"{flag} {location}: end the name with one of {', '.join(_SUFFIXES[flag])}")
    inputs = {os.path.realpath(path) for side in sides if "://" not in side for path in locations.matching(side)}
    if location in sides or os.path.realpath(location) in inputs:
        raise InvalidInput(f"{flag} {location} is one of the sides; give another name")


def _contract(contract: str | None, source: str, target: str) -> Contract:
    from eventgate.store import is_store, open_store

    store = None if contract else next(filter(is_store, (target, source)), None)
    return open_store(store).existing().contract if store else load_contract(contract or "payments")


def _bound(flag: str, text: str | None, contract: Contract) -> datetime | None:
    """A day begins at midnight in the zone of the contract's totals."""
    from eventgate_ops.reconcile.request import zone_of

    if text is None:
        return None
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time(), zone_of(contract))
    try:
        return options.TIME.parse(text)
    except ValueError as error:
        raise InvalidInput(f"{flag}: {error}") from error


def _print_plan(plan: dict[str, Any]) -> None:
    for name in ("source", "target"):
        say(f"{name}: {plan[name]['address']}", bold=True)
        for line in (plan[name]["sql"] or "Not on BigQuery, so nothing is billed.").splitlines():
            say(f"  {line}")
    say(f"Estimated bytes: {plan['estimatedBytes']:,}" + (" (only a lower bound)" if plan["lowerBound"] else ""))
    if plan["overMaxBytes"]:
        say("That is more than --max-bytes.", color="red")
    say("This is a dry run: nothing was compared.")


def _print_result(result: dict[str, Any]) -> None:
    from eventgate_ops.reconcile import acceptance

    say("{source} against {target}, by {contract} version {contractVersion}".format(**result), bold=True)
    for row in result["acceptance"]:
        say(f"  {row['requirement']:<10}  {row['result']:<11}  {row['observation']}", color=_COLORS.get(row["result"]))
    totals, first = acceptance.totals_table(result), acceptance.differences_table(result)
    if totals.rows:
        say()
        more = f", the first {_GROUPS_SHOWN} groups" if totals.rows[_GROUPS_SHOWN:] else ""
        print_table(totals.headings, totals.rows[:_GROUPS_SHOWN], title=f"Totals{more}")
    if first.rows:
        say()
        print_table(first.headings, first.rows, title="First differences (--differences FILE writes them all)")
    say()
    say(acceptance.verdict(result), color="green" if result["same"] else "red", bold=True)
