"""`eventgate contract sql`."""

import click

from eventgate.support.errors import InvalidInput
from eventgate_ops.cli.contract_test import contract_alternative, contract_argument, named_contract
from eventgate_ops.cli.options import json_option
from eventgate_ops.cli.output import print_json


@click.command()
@contract_argument
@contract_alternative
@click.option("--table", metavar="TABLE", help="The table to read. Default: the contract's name.")
@click.option("--function", metavar="DATASET.NAME", help="Print a stored function of this name instead of a query.")
@click.option("--case", metavar="VALUE", help="With variants: add this case's rules, for the columns of its view.")
@json_option
def sql(
    source: str | None, contract: str | None, table: str | None, function: str | None, case: str | None, as_json: bool
) -> None:
    """Print a contract's rules as a BigQuery query that adds mdmErrors and mdmDeleted to each row of a table.

    \b
    Example:
      eventgate contract sql templates/contracts/orders.yaml --table my-project.sales.orders
    """
    from eventgate.checking.rules import bigquery_sql

    loaded = named_contract(source, contract)
    table = table or loaded.name
    if case is not None:
        cases = {one.value: one for one in loaded.cases}
        if case not in cases:
            raise InvalidInput(f"--case: {loaded.name} has no case {case}; it has {', '.join(cases) or 'no variants'}")
        loaded = loaded.forms[cases[case].name]
    text = bigquery_sql.function(loaded, function, table) if function else bigquery_sql.query(loaded, table)
    if as_json:
        print_json({"sql": text})
    else:
        click.echo(text)
