"""`eventgate run`."""

from typing import TYPE_CHECKING, Any

import click

from eventgate.loading import load_contract
from eventgate.support import native
from eventgate.support.record_limits import RecordLimit
from eventgate.support.secret import read_secret
from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_counts, print_json, print_table, say
from eventgate_ops.ingest.delivery_limits import too_few_records, too_many_rejected

if TYPE_CHECKING:
    from eventgate.batch.job import RunOutcome

_MOST_NAMED = 10
_MANY_RECORDS = 50_000
"""From here on, the choice of reader is a matter of seconds."""


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.store_option
@options.contract_option
@options.envelope_option
@click.option(
    "--max-rejected",
    metavar="N|P%",
    help="Exit 1 if more records are rejected, or are still open from an earlier load. The run is stored either way.",
)
@click.option("--min-records", type=click.IntRange(0), default=0, metavar="N", help="Exit 1 if the files hold fewer.")
@click.option("--dry-run", is_flag=True, help="Show what would be rejected, and store nothing.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    help="Two or more use Beam. Default: the cores, up to 4, for 256 MiB of input or more.",
)
@options.max_bytes_option
@options.json_option
def run(
    inputs: tuple[str, ...],
    store: str | None,
    contract: str | None,
    envelope: str | None,
    max_rejected: str | None,
    min_records: int,
    dry_run: bool,
    workers: int | None,
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """Gate files or globs into a store: JSON Lines, JSON, CSV, Parquet or Avro, plain or gzipped.

    \b
    Example:
      eventgate run 'exports/*.csv' --contract orders.yaml --max-rejected 2%
    """
    from eventgate_ops.runs.executors import gate, gate_run
    from eventgate_ops.runs.queue import RunQueue

    limit = None if max_rejected is None else RecordLimit.parse(max_rejected, "--max-rejected")
    given = load_contract(contract) if contract else None
    opened = options.named_store(store, given, max_bytes)
    read_secret(given.secret if given else None)
    queued = gate_run(inputs, given, workers, max_bytes, envelope)
    run_id = queued.run_id
    outcome = (
        gate(opened, queued, dry_run=True)
        if dry_run
        else RunQueue(opened).first_attempt(queued, lambda: gate(opened, queued))
    )
    counts = outcome.counts
    exceeded = too_few_records(min_records, opened, outcome) or (limit and too_many_rejected(limit, opened, outcome))
    summary = {"runId": run_id, **counts.summary(), "durablyStored": not dry_run, "store": opened.address}
    if as_json:
        files = {"files": outcome.loaded, "alreadyLoaded": outcome.already_loaded, "skippedRecords": outcome.skipped}
        files |= {"emptyFields": outcome.empty_fields, "advice": outcome.advice}
        print_json(summary | files | {"limitExceeded": bool(exceeded), "reader": native.name()})
    else:
        _print(summary, outcome)
    if counts.received >= _MANY_RECORDS and not (as_json and native.reader):
        say(f"JSON reader: {native.description()}", err=as_json)
    if exceeded:
        say(exceeded, color="red", err=True)
        raise click.exceptions.Exit(1)


def _print(summary: dict[str, Any], outcome: "RunOutcome") -> None:
    for name in outcome.already_loaded:
        say(f"{name} is already loaded, so it changes nothing.", color="yellow")
    if outcome.skipped:
        say(f"Skipped {outcome.skipped:,} records that were loaded before their file grew.", color="yellow")
    if not outcome.loaded:
        return
    stored = f"Stored {summary['runId']} in {summary['store']}"
    say(stored if summary["durablyStored"] else "Dry run: nothing was stored", bold=True)
    print_counts(summary)
    if empty := outcome.empty_fields:
        more = f" and {len(empty) - _MOST_NAMED:,} more" if empty[_MOST_NAMED:] else ""
        say(f"Optional fields that no record had: {', '.join(empty[:_MOST_NAMED])}{more}.", color="yellow")
        say("  If that is wrong, check the name and `path`. A path has keys only: a list is read by an `array` field.")
    for advice in outcome.advice:
        say(advice, color="yellow")
    if outcome.examples:
        say()
        rows = [(row["source"], row["reasons"], row["details"][0]["message"]) for row in outcome.examples]
        print_table(["first rejections", "reasons", "why"], rows)
