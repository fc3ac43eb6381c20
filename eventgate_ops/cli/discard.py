"""`eventgate discard`."""

from typing import TYPE_CHECKING, Any

import click

from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.change_lists import print_outcome
from eventgate_ops.cli.desk_options import approval_options, nothing_selected, print_change, selection_options
from eventgate_ops.cli.output import say

if TYPE_CHECKING:
    from eventgate.store import Selection
    from eventgate_ops.resolve.changes import Approval


@click.command()
@options.store_option
@options.contract_option
@selection_options
@click.option("--keep", metavar="RECORD_ID", help="Accept this value, and discard the other values of its event.")
@approval_options
@options.max_bytes_option
@options.json_option
def discard(
    store: str | None,
    contract: str | None,
    selection: "Selection | None",
    keep: str | None,
    approval: "Approval | None",
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """Close open rejections for good. A preview unless --apply.

    An accepted record, named with --record, is withdrawn with its duplicates, so that another value can be replayed.
    --keep settles a conflict in one change.

    \b
    Example:
      eventgate discard --reason payload-syntax --apply --reference INC-42 --note "test traffic"
    """
    from eventgate_ops.inspection.stored_ids import with_stored_ids
    from eventgate_ops.resolve import discard as discarding
    from eventgate_ops.resolve import keep as keeping

    if keep is not None and selection is not None:
        raise InvalidInput("--keep selects the other records of its event; leave out either it or the filters")
    if keep is None and selection is None:
        raise nothing_selected()
    opened = options.existing_store(store, contract, max_bytes)
    if selection is None:
        result = keeping.keep(opened, keep or "", approval=approval)
    else:
        result = discarding.discard(opened, with_stored_ids(opened, selection), approval=approval)
    print_change(result, _print, as_json)


def _print(result: dict[str, Any]) -> None:
    if kept := result.get("keptRecord"):
        say(f"The event's value: that of record {kept}")
    say(f"Discarded records: {result['discardedRecords']:,}")
    if result["withdrawnEvents"]:
        say(f"Accepted values withdrawn from `events` and `totals`: {result['withdrawnEvents']:,}", color="yellow")
    print_outcome(result)
