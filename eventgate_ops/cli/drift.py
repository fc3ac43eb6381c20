"""`eventgate drift`."""

import glob
from datetime import datetime

import click

from eventgate.contract import Contract
from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli import options
from eventgate_ops.cli.findings import print_findings
from eventgate_ops.cli.output import print_json, say
from eventgate_ops.render.text import cell_text


@click.command()
@click.argument("source", metavar="[INPUT]", required=False)
@options.store_option
@options.contract_option
@options.envelope_option
@click.option("--baseline", metavar="FILE", help="Compare a table or dataset with this, not with the contract.")
@click.option("--save-baseline", metavar="FILE", help="Write the names and types of a table or dataset, and stop.")
@options.since_option
@options.max_bytes_option
@options.json_option
def drift(
    source: str | None,
    store: str | None,
    contract: str | None,
    envelope: str | None,
    baseline: str | None,
    save_baseline: str | None,
    since: datetime | None,
    max_bytes: int | None,
    as_json: bool,
) -> int:
    """Compare the contract's columns and types with what arrives. Exit 1 if something needs attention.

    INPUT is a file or glob, bq://project.dataset.table, bq://project.dataset or a .duckdb file. Without it, the
    store's open rejections are compared.

    \b
    Example:
      eventgate drift sales-tuesday.csv --store sales.duckdb
    """
    from eventgate.store import Scope, open_store
    from eventgate_ops.schema import table_drift
    from eventgate_ops.schema.file_drift import file_drift
    from eventgate_ops.schema.held_drift import held_drift

    database = source if source and table_drift.is_database(source) else None
    if envelope and (database or not source):
        raise InvalidInput("--envelope is for files; give them as INPUT")
    if (baseline or save_baseline) and not database:
        raise InvalidInput("a baseline is for a table or a dataset; give one as INPUT, such as bq://project.dataset")
    if database and save_baseline:
        tables = table_drift.declared_tables(database)
        if not tables:
            raise InvalidInput(f"there is no table at {database}; check the name")
        table_drift.save_baseline(tables, save_baseline)
        if as_json:
            print_json({"baseline": save_baseline, "tables": sorted(tables)})
        else:
            say(f"Wrote the columns of {len(tables):,} tables to {save_baseline}")
        return 0
    given = load_contract(contract) if contract else None
    if not source:
        found = held_drift(options.existing_store(store, contract, max_bytes), given, Scope(since=since))
    else:
        if not given and not store and database and not table_drift.is_table(database):
            store = database if open_store(database).catalog().exists else None
        given = given or _contract(store, baseline)
        if database:
            found = table_drift.table_drift(given, database, table_drift.load_baseline(baseline) if baseline else None)
        else:
            found = file_drift(given, source, envelope=bool(envelope))
    if as_json:
        print_json(found)
    else:
        say(
            f"{found['source']} against {baseline or '{contract} version {contractVersion}'.format(**found)}", bold=True
        )
        print_findings(found["findings"])
        if not found["findings"]:
            limit = f" in what was received since {cell_text(since)}" if since and not source else ""
            say(f"No drift{limit}.", color="green")
        if found["sampled"]:
            say(f"This is from a sample of {found['recordsRead']:,} records.")
    return int(found["level"] == "attention")


def _contract(store: str | None, baseline: str | None) -> Contract:
    """The store's. A mistyped or forgotten store must not lead to a comparison with the built-in contract."""
    if store or (glob.glob("*.duckdb") and not baseline):
        return options.existing_store(store).existing().contract
    return load_contract("payments")
