"""`eventgate report`."""

from datetime import datetime

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_json, say


@click.command()
@options.store_option
@options.contract_option
@click.option("--expected", type=click.IntRange(0), metavar="N", help="How many records the producer published.")
@click.option("--output", metavar="FILE", help="Write the note to this .md or .html file.")
@click.option("--check", is_flag=True, help="Exit 1 if records are missing or pending.")
@options.as_of_option
@options.since_option
@options.max_bytes_option
@options.json_option
def report(
    store: str | None,
    contract: str | None,
    expected: int | None,
    output: str | None,
    check: bool,
    as_of: datetime | None,
    since: datetime | None,
    max_bytes: int | None,
    as_json: bool,
) -> int:
    """The decision note: what was accepted, what is pending, and who decides on a partial delivery.

    \b
    Example:
      eventgate report --expected 100000 --output note.html
    """
    from eventgate_ops.inspection import note
    from eventgate_ops.inspection import report as reporting
    from eventgate_ops.runs.executors import report_run, write_report
    from eventgate_ops.runs.queue import RunQueue

    if output:  # as from cron, where a failure is worth a retry
        opened = options.named_store(store, contract, max_bytes)
        queued = report_run(output, expected, as_of, since, max_bytes)
        found = RunQueue(opened).first_attempt(queued, lambda: write_report(opened, queued))
    else:
        opened = options.existing_store(store, contract, max_bytes)
        found = reporting.report(opened, expected=expected, as_of=as_of, since=since)
    if as_json:
        print_json(found)
    elif output:
        say(f"Wrote {output}.")
    else:
        click.echo(note.as_markdown(found), nl=False)
    causes = reporting.shortcomings(found) if check else []
    for cause in causes:
        say(cause, color="red", err=True)
    return int(bool(causes))
