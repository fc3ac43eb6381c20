"""Options that mean the same in every command, and the store and contract that they lead to."""

import getpass
import glob
import os
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from eventgate.contract import Contract
from eventgate.loading import load_contract
from eventgate.support.durations import parse_duration, parse_time
from eventgate.support.errors import InvalidInput

if TYPE_CHECKING:
    from eventgate.store import Store


def _size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([KMGT])(i?))?B?", text, re.IGNORECASE)
    if not match:
        raise ValueError("write a number of bytes, such as 500MB or 10GiB")
    return int(Decimal(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index((match[2] or " ").upper()))


class _Parsed(click.ParamType):
    def __init__(self, name: str, parse: Any, result: type) -> None:
        self.name, self.parse, self.result = name, parse, result

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if isinstance(value, self.result) else self.parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


TIME = _Parsed("time", parse_time, datetime)
SIZE = _Parsed("size", _size, int)
DURATION = _Parsed("duration", parse_duration, timedelta)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
store_option = click.option(
    "--store",
    envvar="EVENTGATE_STORE",
    show_envvar=True,
    metavar="STORE",
    help="A DuckDB file or bq://project.dataset. Default: <contract name>.duckdb.",
)
contract_option = click.option(
    "--contract",
    metavar="CONTRACT",
    help="A path, a gs:// address or a built-in name. Default: the store's contract, or payments.",
)
actor_option = click.option(
    "--actor",
    envvar="EVENTGATE_ACTOR",
    show_envvar=True,
    default=getpass.getuser,
    metavar="NAME",
    help="Who is doing this, for the audit. Default: the login name.",
)
since_option = click.option("--since", type=TIME, help="Only records received from this time on (or an age: 7d).")
as_of_option = click.option("--as-of", type=TIME, help="Answer as the store stood at this time.")
exact_option = click.option("--exact", is_flag=True, help="Read all of a BigQuery store, though it has been settled.")
envelope_option = click.option(
    "--envelope",
    type=click.Choice(["pubsub"]),
    help="Each line is a Pub/Sub message: messageId, publishTime, attributes, and data in Base64.",
)
max_bytes_option = click.option("--max-bytes", type=SIZE, help="Refuse a BigQuery query that reads more (10GB).")


def store_and_contract(
    store: str | None, contract: str | None, location: str | None = None
) -> tuple["Store", Contract]:
    """For a command that may start a store. The contract is checked before the store is touched."""
    given = load_contract(contract) if contract else None
    opened = named_store(store, given, location=location)
    return opened, given or opened.catalog().default_contract


def named_store(
    store: str | None, contract: Contract | str | None = None, max_bytes: int | None = None, location: str | None = None
) -> "Store":
    """The store that the options name, whether or not it exists. `contract` only serves to name the default file."""
    from eventgate.store import open_store

    address = store or f"{load_contract(contract).name if contract else 'payments'}.duckdb"
    opened = open_store(address, max_bytes=max_bytes, location=location)
    if opened.project:  # where lookups' queries run: whoever may use the store may run queries there
        os.environ.setdefault("GOOGLE_CLOUD_PROJECT", opened.project)
    return opened


def existing_store(store: str | None, contract: str | None = None, max_bytes: int | None = None) -> "Store":
    """For a command that works on a store."""
    opened = named_store(store, contract, max_bytes)
    here = sorted(glob.glob("*.duckdb"))
    if not store and here and not os.path.exists(opened.address):
        raise InvalidInput(f"there is no store at {opened.address}; did you mean --store {here[0]}?")
    opened.existing()
    return opened
