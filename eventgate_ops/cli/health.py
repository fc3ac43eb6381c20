"""`eventgate health`."""

from datetime import datetime

import click

from eventgate.loading import load_contract
from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_json, print_table, say, say_how_settled


@click.command()
@options.store_option
@options.contract_option
@click.option("--at", type=options.TIME, help="Answer for this moment, past or future, and not for now.")
@options.exact_option
@options.max_bytes_option
@options.json_option
def health(
    store: str | None, contract: str | None, at: datetime | None, exact: bool, max_bytes: int | None, as_json: bool
) -> int:
    """Exit 1 if the feed is not as its contract's `expect` says, or the store needs a person.

    \b
    Example:
      eventgate health --store payments.duckdb
    """
    from eventgate_ops.inspection import health as checks
    from eventgate_ops.runs.queue import RunQueue

    given = load_contract(contract) if contract else None
    opened = options.existing_store(store, contract, max_bytes)
    found = checks.health(opened, RunQueue(opened).runs().values(), contract=given, at=at, exact=exact)
    if as_json:
        print_json(found)
    elif found["problems"]:
        say(f"{found['contract']} in {found['store']} needs attention", color="red", bold=True)
        print_table(["", ""], [(problem["code"], problem["message"]) for problem in found["problems"]])
    else:
        say(f"{found['contract']} in {found['store']} is healthy.", color="green")
    if not as_json:
        say_how_settled(found)
        if not found["hasExpectations"]:
            say("The contract has no `expect`, so a feed that is silent or thin is not noticed.", color="yellow")
    return int(not found["healthy"])
