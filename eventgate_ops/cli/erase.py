"""`eventgate erase`."""

from typing import TYPE_CHECKING, Any

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.desk_options import approval_options, print_change
from eventgate_ops.cli.output import print_table, say

if TYPE_CHECKING:
    from eventgate_ops.resolve.changes import Approval


@click.command()
@options.store_option
@options.contract_option
@click.option("--field", metavar="NAME", help="The field that names the person.")
@click.option("--values", metavar="FILE", help="Its values to erase, one on each line.")
@click.option("--anywhere", is_flag=True, help="Also clear records that hold a value in another place or letter case.")
@click.option("--expired", is_flag=True, help="Clear resolved rejections' evidence, by the contract's keep_evidence.")
@click.option("--unprotected", is_flag=True, help="Clear what was stored in plain before a secret or a `protect`.")
@approval_options
@options.max_bytes_option
@options.json_option
def erase(
    store: str | None,
    contract: str | None,
    field: str | None,
    values: str | None,
    anywhere: bool,
    expired: bool,
    unprotected: bool,
    approval: "Approval | None",
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """Clear personal data; ids, states and counts stay. A preview unless --apply. Exit 1 if some has to wait.

    \b
    Example:
      eventgate erase --field email --values request.txt --apply --reference DPO-7 --note "erasure request"
    """
    from eventgate_ops.resolve import erase as erasing
    from eventgate_ops.resolve.values_file import read_values

    if bool(field) != bool(values) or bool(field) + expired + unprotected != 1:
        raise click.UsageError("give either --field with --values, or --expired, or --unprotected")
    if anywhere and not field:
        raise click.UsageError("--anywhere goes with --field and --values")
    opened = options.existing_store(store, contract, max_bytes)
    if field and values:
        result = erasing.erase(opened, field, read_values(values), anywhere=anywhere, approval=approval)
    else:
        result = (erasing.erase_expired if expired else erasing.erase_unprotected)(opened, approval=approval)
    print_change(result, _print, as_json)
    if result["notClearedRecords"]:
        raise click.exceptions.Exit(1)


def _print(result: dict[str, Any]) -> None:
    say(f"Records cleared: {result['erasedRecords']:,}")
    for record_id in result["records"]:
        say(f"  {record_id}")
    if more := result["erasedRecords"] - len(result["records"]):
        say(f"  and {more:,} more")
    if result["notCleared"]:
        title = f"Not cleared yet: {result['notClearedRecords']:,}. Erase again later, under a new reference."
        print_table(["record", "why"], [[row["recordId"], row["why"]] for row in result["notCleared"]], title=title)
    if earlier := [one for one in result.get("purged", ()) if result["repeated"] or one != result["reference"]]:
        say(f"Finished the purge that was owed for {', '.join(earlier)}.")
    if owed := result.get("purgeOwed"):
        say(f"Files may still hold the values of {', '.join(owed)}; --apply purges them too.", color="yellow")
    for note in result["notes"]:
        say(note, color="yellow")
