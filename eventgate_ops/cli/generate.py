"""`eventgate generate`."""

import json
import sys

import click

from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_json, say


@click.command()
@click.option(
    "--records", type=click.IntRange(0, 100_000_000), default=1000, show_default=True, help="How many messages."
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same messages.")
@click.option("--contract", default="payments", metavar="CONTRACT", help="A path, a gs:// address or a built-in name.")
@click.option("--topic", metavar="projects/P/topics/T", help="Publish here instead of printing JSON Lines.")
@options.envelope_option
@options.json_option
def generate(records: int, seed: int, contract: str, topic: str | None, envelope: str | None, as_json: bool) -> None:
    """Make up messages with known duplicates, conflicts and faults.

    The counts that one run over them has to give go to standard error, or with --topic to standard output. Avro and
    Protobuf need --topic or --envelope; without either, the records are printed as JSON.

    \b
    Example:
      eventgate generate --records 10000 --seed 7 > payments.jsonl
    """
    from eventgate_ops.synthetic.delivery import publish_feed, write_feed

    if topic and envelope:
        raise InvalidInput("--envelope is for a file; leave it or --topic out")
    if topic:
        counts = publish_feed(load_contract(contract), records, seed, topic)
    else:
        counts = write_feed(load_contract(contract), records, seed, sys.stdout.buffer, envelope=bool(envelope))
    expected = {key: value for key, value in counts.summary().items() if key not in ("reasons", "redeliveredRecords")}
    if as_json and topic:
        print_json(expected)
    elif as_json:
        click.echo(json.dumps(expected), err=True)
    else:
        outcome = f"{counts.accepted:,} to accept, {counts.duplicates:,} duplicates, {counts.rejected:,} to reject"
        say(f"{'Published' if topic else 'Generated'} {counts.received:,} records: {outcome}.", err=not topic)
