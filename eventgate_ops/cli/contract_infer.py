"""`eventgate contract infer`"""

import os

import click

from eventgate.contract.spec import FilesSpec
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli.options import json_option
from eventgate_ops.cli.output import print_json, say


@click.command()
@click.argument("file")
@click.option("--output", "-o", metavar="PATH", help="Write the draft to this new file, instead of printing it.")
@click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="Such as windows-1252.")
@click.option("--delimiter", metavar="CHARACTER", help="For CSV with no commas, semicolons, tabs or bars.")
@click.option("--quote", default='"', metavar="CHARACTER", help="What encloses a CSV cell, or none.")
@click.option("--escape", metavar="CHARACTER", help="What makes text of a quote or a delimiter in CSV, such as \\.")
@click.option("--columns", metavar="A,B", help="The names, for CSV without a header.")
@click.option("--header", is_flag=True, help="The CSV file has a header, though it looks like data.")
@click.option("--records-at", metavar="KEY", help="The key that holds the rows of a JSON document.")
@click.option("--timezone", metavar="ZONE", help="The zone of times without an offset, such as Europe/London.")
@click.option("--by", metavar="FIELD", help="Draft a variant for each value of this field, such as type or meta.kind.")
@click.option(
    "--depth",
    type=click.IntRange(1, 7),
    metavar="N",
    help="Draft N levels of keys, and keep deeper objects as json.  [default: 6]",
)
@json_option
def infer(
    file: str,
    *,
    output: str | None,
    encoding: str,
    delimiter: str | None,
    quote: str,
    escape: str | None,
    columns: str | None,
    header: bool,
    records_at: str | None,
    timezone: str | None,
    by: str | None,
    depth: int | None,
    as_json: bool,
) -> None:
    """Draft a contract from a file of records, or from a folder's largest.

    The draft loads as it is. A comment that starts with CHECK marks what the file cannot settle, such as whether the
    day or the month comes first, and any sampled record that the draft would reject.

    \b
    Example:
      eventgate contract infer orders.csv --output orders.yaml
      eventgate contract infer webhooks.jsonl --by type --depth 3
    """
    from eventgate.formats.files import find_files
    from eventgate_ops.authoring.infer import infer_contract
    from eventgate_ops.authoring.new_file import refuse_unwritable, write_new

    if output:
        refuse_unwritable(output)
    if columns and header:
        raise click.UsageError("--columns is for a file without a header; give that or --header")
    files = FilesSpec(
        encoding=encoding,
        delimiter="\t" if delimiter == r"\t" else delimiter,
        quote=quote,
        escape=escape,
        columns=[name.strip() for name in columns.split(",")] if columns else None,
        records_at=records_at,
    )
    found = find_files([file])
    if found[1:] and not os.path.isdir(file):
        raise InvalidInput(f"{file} matches {len(found)} files; name one of them, such as {found[0]}")
    # Spark often leaves its first part empty.
    location = max(found, key=os.path.getsize) if found[1:] else found[0]
    others = [one for one in found if one != location]
    draft = infer_contract(location, files, timezone=timezone, by=by, depth=depth, has_header=header, siblings=others)
    trial = draft.trial
    if output:
        write_new(output, draft.contract.text)
    if as_json:
        print_json(
            {
                "contract": draft.contract.text,
                "identity": [field.name for field in draft.contract.identity],
                "sampledRecords": draft.sampled,
                "doubts": [{"key": key, "message": message} for key, message in draft.doubts],
                "sample": {
                    "acceptedEvents": trial.accepted,
                    "duplicateRecords": trial.duplicates,
                    "quarantinedRecords": trial.rejected,
                    "reasons": [{"code": one.code, "lines": one.lines, "message": one.why} for one in trial.reasons],
                },
            }
        )
    elif output:
        say(f"Wrote {output}, from {draft.sampled:,} records. It rejects {trial.rejected or 'none'} of them.")
        for key, message in draft.doubts:
            say(f"  CHECK {key}: {message}", color="yellow")
        say(f"Next: eventgate run {file} --contract {output} --dry-run")
    else:
        click.echo(draft.contract.text.encode(), nl=False)  # a contract is UTF-8, whatever the terminal's encoding
