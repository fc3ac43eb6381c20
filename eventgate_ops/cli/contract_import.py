"""`eventgate contract import`."""

import click

from eventgate_ops.cli.options import json_option
from eventgate_ops.cli.output import print_json, say


@click.command("import")
@click.argument("schema")
@click.option("--output", "-o", metavar="PATH", help="Write the contract to this new file, instead of printing it.")
@click.option("--identity", multiple=True, metavar="FIELD", help="A field that names the event. May be repeated.")
@click.option("--name", help="The contract's name. Default: the schema's title, or the file's name.")
@click.option("--message", "--object", "part", metavar="NAME", help="Which Protobuf message or ODCS object to import.")
@json_option
def import_(
    schema: str, *, output: str | None, identity: tuple[str, ...], name: str | None, part: str | None, as_json: bool
) -> None:
    """Make a contract from another kind of schema, and list what could not be carried over.

    SCHEMA is a JSON Schema, an Avro schema, a .proto file, an ODCS 3 contract or a BigQuery schema.

    \b
    Example:
      eventgate contract import orders.schema.json --identity order_id > orders.yaml
      eventgate contract import order.proto --message shop.Order --output orders.yaml
    """
    from eventgate_ops.authoring.importing import import_schema
    from eventgate_ops.authoring.new_file import refuse_unwritable, write_new

    if output:
        refuse_unwritable(output)
    text, not_carried, differences = import_schema(schema, name=name, identity=list(identity), part=part, output=output)
    if output:
        write_new(output, text)
    if as_json:
        listed = [{"field": where, "detail": lost} for where, lost in not_carried]
        print_json({"contract": text, "notCarried": listed, "differences": differences})
        return
    if output:
        say(f"Wrote {output}.")
    else:
        click.echo(text.encode(), nl=False)  # a contract is UTF-8, whatever the terminal's encoding
    for where, lost in not_carried:
        say(f"not carried over: {where}: {lost}", err=True)
    for how in differences:
        say(f"unlike the schema: {how}", err=True)
