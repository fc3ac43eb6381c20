"""What tests ask of a drafted or imported contract."""

import base64
import json
from pathlib import Path

import duckdb

from tests.eventgate.checking.rules.cases import reasons


def columns(fields):
    """Each field's column type, with a `?` if it may be null."""
    return {field.name: f"{field.column_type}{'?' * field.may_be_null}" for field in fields}


def accepts(contract, *records):
    return [not found for found in reasons(contract, *records)]


def stored_event(eventgate, contract, payload, columns):
    """These columns of the event that one binary message gives."""
    message = {"messageId": "1", "publishTime": "2026-01-31T10:00:00Z", "data": base64.b64encode(payload).decode()}
    Path("messages.jsonl").write_text(json.dumps(message) + "\n")
    Path("contract.yaml").write_text(contract.text, "utf-8")
    options = ("--envelope", "pubsub", "--contract", "contract.yaml", "--store", "store.duckdb")
    outcome = eventgate("run", "messages.jsonl", *options)
    assert outcome.status == 0, outcome.out + outcome.err
    with duckdb.connect("store.duckdb") as store:
        (row,) = store.sql(f"SELECT {columns} FROM events").fetchall()
    return row
