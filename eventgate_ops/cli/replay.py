"""`eventgate replay`."""

from typing import TYPE_CHECKING, Any

import click

from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.change_lists import print_outcome
from eventgate_ops.cli.desk_options import approval_options, nothing_selected, print_change, selection_options
from eventgate_ops.cli.output import print_table

if TYPE_CHECKING:
    from eventgate.store import Selection
    from eventgate_ops.resolve.changes import Approval


@click.command()
@options.store_option
@click.option("--contract", metavar="CONTRACT", help="A contract, or the number of a stored version, to judge by.")
@selection_options
@click.option("--corrections", metavar="FILE", help="JSON Lines of recordId and payload, to judge in their place.")
@click.option("--superseded", is_flag=True, help="Discard invalid records whose event was resent correctly.")
@approval_options
@options.max_bytes_option
@options.json_option
def replay(
    store: str | None,
    contract: str | None,
    selection: "Selection | None",
    corrections: str | None,
    superseded: bool,
    approval: "Approval | None",
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """Judge open rejections again, in whole event groups. A preview unless --apply.

    \b
    Example:
      eventgate replay --superseded --apply --reference INC-42 --note "resent at 03:10"
    """
    from eventgate.store import Selection
    from eventgate_ops.inspection.stored_ids import with_stored_ids
    from eventgate_ops.resolve import replay as replaying
    from eventgate_ops.resolve.corrections import read_corrections

    if selection is None and superseded:
        selection = Selection()
    if selection is None and not corrections:
        raise nothing_selected()
    fixes = read_corrections(corrections) if corrections else None
    number = int(contract) if contract and contract.isdecimal() else None
    judge_by = load_contract(contract) if contract and number is None else None
    opened = options.existing_store(store, contract if judge_by else None, max_bytes)
    selection = selection and with_stored_ids(opened, selection)
    if number is not None:
        if not (version := opened.existing().version(number)):
            raise InvalidInput(f"the store has no contract version {number}; give that version's file as --contract")
        judge_by = version.contract
    result = replaying.replay(
        opened, selection, contract=judge_by, corrections=fixes, superseded=superseded, approval=approval
    )
    print_change(result, _print, as_json)


def _print(result: dict[str, Any]) -> None:
    lines = [
        (f"replayed under version {result['contractVersion']}", result["selectedRecords"]),
        *([("  for sharing an event with a selected record", peers)] if (peers := result.get("peerRecords")) else []),
        ("accepted", result["acceptedEvents"]),
        ("duplicates", result["duplicateRecords"]),
        ("discarded", result["discardedRecords"]),
        ("still open", result["quarantinedRecords"]),
        *((f"  {why}", count) for why, count in result["stillOpenBecause"].items()),
    ]
    print_table(["", ""], lines)
    print_outcome(result)
