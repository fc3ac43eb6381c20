"""`eventgate contract export`."""

from pathlib import Path

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.contract_test import contract_alternative, contract_argument, named_contract
from eventgate_ops.cli.output import print_json, say


@click.command()
@contract_argument
@contract_alternative
@click.option("--to", type=click.Choice(["dbt"]), required=True, expose_value=False, help="The tool to write for.")
@options.store_option
@click.option(
    "--table",
    type=click.Choice(["events", "settled_events"]),
    help="What the models read. Default: events on DuckDB, settled_events on BigQuery.",
)
@click.option("--output", metavar="FOLDER", help="Default: models/staging/<contract name>.")
@options.json_option
def export(
    source: str | None, contract: str | None, store: str | None, table: str | None, output: str | None, as_json: bool
) -> None:
    """Write a dbt source for the contract's store, with descriptions, freshness and tests, and staging models.

    \b
    Example:
      eventgate contract export templates/contracts/orders.yaml --to dbt --store bq://my-project.orders
    """
    from eventgate_ops.authoring.exporting.dbt import dbt_files
    from eventgate_ops.authoring.exporting.folder import replace_export

    loaded = named_contract(source, contract)
    folder = Path(output or f"models/staging/{loaded.name}")
    files = dbt_files(loaded, store or f"{loaded.name}.duckdb", table)
    removed = list(map(str, replace_export(folder, files, loaded.name)))
    written = [str(folder / name) for name in files]
    if as_json:
        print_json({"contract": loaded.name, "files": written, "removed": removed})
        return
    for line in (*(f"Wrote {path}." for path in written), *(f"Removed {path}." for path in removed)):
        say(line)
