"""`eventgate check`."""

from typing import BinaryIO

import click

from eventgate.loading import load_contract
from eventgate_ops.cli.output import print_json


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--contract", default="payments", metavar="CONTRACT", help="A path, a gs:// address or a built-in name.")
@click.option("--json", is_flag=True, expose_value=False, help="Accepted for symmetry: the output is always JSON.")
def check(file: BinaryIO, contract: str) -> None:
    """Judge up to 100 records in memory, and store nothing.

    FILE, or standard input, holds {"records": [{"recordId": ..., "payload": ...}, ...]}. In place of its payload, a
    record may have a message's "data" in Base64, and "attributes". FILE may also be an Avro container file.

    \b
    Example:
      echo '{"records": [{"recordId": "r1", "payload": {"eventId": "A"}}]}' | eventgate check
    """
    from eventgate_ops.ingest.envelope import judge_envelope

    print_json(judge_envelope(load_contract(contract), file))
