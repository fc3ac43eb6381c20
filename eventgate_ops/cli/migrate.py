"""`eventgate migrate`."""

from typing import Any

import click

from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.findings import print_findings
from eventgate_ops.cli.output import print_json, print_table, say
from eventgate_ops.render.text import cell_text, consumers_text


@click.command()
@click.argument("new_contract", required=False)
@click.option("--restore", is_flag=True, help="Go back to the contract and the views before the present ones.")
@click.option("--apply", is_flag=True, help="Make the change. Needs --reference and --note.")
@click.option("--reference", metavar="R", help="A ticket or change number, for the audit.")
@click.option("--note", metavar="TEXT", help="Why, for the audit.")
@options.actor_option
@options.store_option
@options.contract_option
@click.option("--max-bytes", type=options.SIZE, help="Refuse if checking the stored values would read more (10GB).")
@options.json_option
def migrate(
    new_contract: str | None,
    restore: bool,
    apply: bool,
    reference: str | None,
    note: str | None,
    actor: str,
    store: str | None,
    contract: str | None,
    max_bytes: int | None,
    as_json: bool,
) -> int:
    """Move a store to a new contract version. A preview unless --apply; exit 1 if it would lose a value.

    \b
    Example:
      eventgate migrate sales-v2.yaml --apply --reference CHG-42 --note "Dates now arrive day first"
    """
    from eventgate_ops.resolve.changes import Approval
    from eventgate_ops.schema import migration

    if restore == bool(new_contract):
        raise InvalidInput("give either NEW_CONTRACT or --restore")
    approval = Approval(reference or "", note or "", actor) if apply else None
    new = load_contract(new_contract) if new_contract else None
    opened = options.existing_store(store, new_contract or contract)
    found = migration.migrate(opened, new, approval=approval, max_bytes=max_bytes)
    if as_json:
        print_json(found)
    else:
        _print(found)
    return int(bool(found["refusals"]))


def _print(found: dict[str, Any]) -> None:
    say("{contract} in {store}, from version {fromVersion} to {toVersion}".format(**found), bold=True)
    print_findings(found["changes"], arriving="now")
    if found["columns"]:
        say()
        rows = (
            [
                one["column"],
                one["fromTypes"],
                one["toType"] or "(in accepted only)",
                one["preserved"],
                one["notPreserved"],
            ]
            for one in found["columns"]
        )
        print_table(["column", "stored as", "shown as", "values preserved", "not preserved"], rows)
    writes, point = found["writes"], found["restorePoint"]
    written = [f"column {name}" for name in writes["columns"]] + [f"a row in {name}" for name in writes["rows"]]
    written += [f"{len(writes['views'])} views"] if writes["views"] else []
    cap = "no --max-bytes" if found["maxBytes"] is None else f"--max-bytes is {found['maxBytes']:,}"
    say()
    say(f"Consumers affected: {consumers_text(found)}")
    unmatched = f"{cell_text(found['resendsUnmatched'])} of {cell_text(found['events'])}"
    say(f"Events whose resend a Dataflow job could hold until a replay: {unmatched}")
    say(f"Writes: {', '.join(written) or 'nothing'}")
    say(f"Estimated bytes read: {found['estimatedBytes']:,} ({cap})")
    if point:
        say(f"Restore point: version {point['version']}, by `eventgate migrate --restore`")
        for limit in point["limits"]:
            say(f"  {limit}")
    say()
    for refusal in found["refusals"]:
        say(f"Refused: {refusal}", color="red")
    if (hidden := found["values"]["notPreserved"]) and not found["refusals"]:
        say(f"{hidden:,} values are null in `events` under this version. They stay in `accepted`.", color="yellow")
    if (plain := found["stayReadable"]) and plain["records"] != 0:
        places = ", ".join([*plain["columns"], "unknown keys or evidence"])
        say(f"Earlier records that stay readable in the tables ({places}): {cell_text(plain['records'])}", color="red")
        say(f"  Replay what is open, and then clear them with `{plain['clearWith']}`.")
    if found["applied"]:
        say("Applied. `eventgate replay` judges the records that are held again.", color="green")
    elif found["unchanged"]:
        say("The store has this contract already. Nothing was written.")
    else:
        say("Nothing was written." + ("" if found["refusals"] else " Add --apply --reference R --note TEXT."))
