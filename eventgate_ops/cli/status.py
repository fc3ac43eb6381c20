"""`eventgate status`."""

from datetime import datetime

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_counts, print_json, print_table, say, say_how_settled
from eventgate_ops.render.text import cell_text


@click.command()
@options.store_option
@options.contract_option
@options.as_of_option
@options.since_option
@options.exact_option
@options.max_bytes_option
@options.json_option
def status(
    store: str | None,
    contract: str | None,
    as_of: datetime | None,
    since: datetime | None,
    exact: bool,
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """How many records arrived, and what state they are in now.

    \b
    Example:
      eventgate status --store payments.duckdb
    """
    from eventgate.store import Scope
    from eventgate_ops.inspection.status import store_status

    with options.named_store(store, contract).connected():
        found = store_status(options.existing_store(store, contract, max_bytes), Scope(as_of, since), exact=exact)
    if as_json:
        print_json(found)
        return
    say(f"{found['contract']} version {found['contractVersion']} in {found['store']}", bold=True)
    print_counts(found)
    say()
    if variants := found.get("variants"):
        _print_variants(variants)
    say_how_settled(found)
    if found["lastReceivedAt"]:
        say(f"The last record was received at {cell_text(found['lastReceivedAt'])}.")
    if found["oldestPendingAt"]:
        say(f"Pending since {cell_text(found['oldestPendingAt'])}; `eventgate rejections` shows whose they are.")
    if found["disputedEvents"]:
        say(f"Disputed: {found['disputedEvents']:,} accepted events have an open rejection.", color="yellow")
    if found["balanced"]:
        say("The counts balance.", color="green")
    elif found["balanced"] is None and found["settledAt"]:
        say("The balance is not known until the next settling.")
    elif found["balanced"] is None:
        say("The number received is unknown here, so the balance is not checked.")
    else:
        say("The counts do not balance. A stream's last window may be open; `eventgate verify` says more.", color="red")


def _print_variants(variants: dict[str, dict[str, int | None]]) -> None:
    rows = [(case, *counts.values()) for case, counts in variants.items()]
    if None in rows[0]:
        say("`eventgate status --exact` also counts each case.")
    else:
        print_table(["case", "accepted", "rejected"], rows)
        say()
