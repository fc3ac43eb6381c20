"""`eventgate rejections`."""

from typing import TYPE_CHECKING, Any

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.desk_options import selection_options, unmasked_option
from eventgate_ops.cli.output import print_json, print_table, say, say_how_settled

if TYPE_CHECKING:
    from eventgate.store import Selection


@click.command()
@options.store_option
@options.contract_option
@selection_options
@click.option("--limit", type=click.IntRange(0, 1_000_000), default=20, show_default=True, help="Records to list.")
@click.option("--export", metavar="FILE", help="Write them all: .csv for a spreadsheet, .jsonl for correcting.")
@unmasked_option
@options.actor_option
@options.exact_option
@options.max_bytes_option
@options.json_option
def rejections(
    store: str | None,
    contract: str | None,
    selection: "Selection | None",
    limit: int,
    export: str | None,
    unmasked: bool,
    actor: str,
    exact: bool,
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """What is pending, why, whose it is and since when.

    \b
    Example:
      eventgate rejections --reason amount-format --export fix.jsonl
    """
    from eventgate.store import Selection
    from eventgate_ops.inspection import pending
    from eventgate_ops.inspection.stored_ids import with_stored_ids

    if unmasked and not export:
        raise click.UsageError("--unmasked is for --export; `eventgate evidence RECORD_ID --unmasked` shows one record")
    opened = options.existing_store(store, contract, max_bytes)
    selection = selection and with_stored_ids(opened, selection)
    with opened.reading():
        settled = None if exact or export else opened.settled.scope(opened.existing())
        found = pending.summary(opened, selection, settled=settled)
        found["records"] = (
            pending.page(opened, selection, limit=limit, settled=settled) if limit and found["openRecords"] else []
        )
    if export:
        from eventgate_ops.inspection.export import export as write

        found["exportedRecords"] = write(opened, selection or Selection(), export, actor=actor, unmasked=unmasked)
    if as_json:
        print_json(found)
        return
    if found["openRecords"]:
        _print(found)
    else:
        say("No open rejection matches." if selection and selection != Selection() else "Nothing is pending.")
    say_how_settled(found)
    if export:
        say(f"Wrote {found['exportedRecords']:,} records to {export}.")


def _print(found: dict[str, Any]) -> None:
    from eventgate_ops.render.text import age

    overdue = [] if found["overdue"] is None else ["overdue"]
    groups = [
        [g["reason"], g["owner"] or "", g["records"], age(g["oldestAt"]), age(g["newestAt"]), *map(g.get, overdue)]
        for g in found["groups"]
    ]
    title = f"Open rejections: {found['openRecords']:,} (a record can have several reasons)"
    print_table(["reason", "owner", "records", "oldest", "newest", *overdue], groups, title=title)
    if records := found["records"]:
        say()
        lines = [[r["recordId"], r["eventId"] or "", r["reasons"], r["source"] or "", r["receivedAt"]] for r in records]
        print_table(["record", "event", "reasons", "source", "received"], lines, title=f"The oldest {len(records):,}")
        say()
        say("`eventgate evidence RECORD_ID` shows one; `eventgate replay` and `eventgate discard` resolve them.")
