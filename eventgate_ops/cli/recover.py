"""`eventgate recover`."""

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_json, print_table, say


@click.command()
@options.store_option
@click.option("--evidence-dir", metavar="FOLDER", help="Default: the folders that the store's jobs were launched with.")
@options.actor_option
@options.json_option
def recover(store: str | None, evidence_dir: str | None, actor: str, as_json: bool) -> None:
    """Write again the rows that BigQuery refused. Exit 1 if it still refuses some.

    \b
    Example:
      eventgate recover --store bq://my-project.payments
    """
    from eventgate.store.overflow import OverflowFolder
    from eventgate_ops.resolve.recover import recover_rows

    opened = options.existing_store(store)
    secret = opened.existing().secret().reference
    folders = [
        OverflowFolder(one, secret) for one in ([evidence_dir] if evidence_dir else opened.runs.overflow_folders())
    ]
    recovery = recover_rows(opened, folders, actor)
    refused = [{"table": row.table, "file": row.location, "error": error} for row, error in recovery.refused]
    if as_json:
        print_json({"recoveredRows": recovery.written, "stillRefused": refused})
    else:
        say(f"Wrote {recovery.written:,} rows from {', '.join(folder.location for folder in folders) or 'no folder'}.")
        if refused:
            print_table(["table", "file", "error"], [list(row.values()) for row in refused], title="Still refused")
    if refused:
        raise click.exceptions.Exit(1)
