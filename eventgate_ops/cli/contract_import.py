"""`eventgate contract import`."""

import click

from eventgate_ops.cli.options import json_option
from eventgate_ops.cli.output import print_json, say


@click.command("import")
@click.argument("schema")
@click.option("--identity", multiple=True, metavar="FIELD", help="A field that names the event. May be repeated.")
@click.option("--name", help="The contract's name. Default: the schema's title, or the file's name.")
@json_option
def import_(schema: str, identity: tuple[str, ...], name: str | None, as_json: bool) -> None:
    """Print a contract made from a JSON Schema or a BigQuery schema, and list what could not be carried over.

    \b
    Example:
      eventgate contract import orders.schema.json --identity order_id > orders.yaml
    """
    from eventgate_ops.authoring.importing import import_schema

    text, not_carried = import_schema(schema, name=name, identity=list(identity))
    if as_json:
        print_json({"contract": text, "notCarried": [{"field": where, "detail": lost} for where, lost in not_carried]})
        return
    click.echo(text, nl=False)
    for where, lost in not_carried:
        say(f"not carried over: {where}: {lost}", err=True)
