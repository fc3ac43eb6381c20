"""Printing for people and for programs. Users' text never reaches the terminal as control codes or markup."""

import base64
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import click


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split("\n")))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=json_value))


def json_value(value: Any) -> Any:
    """Decimals stay exact as text, times are ISO 8601 in UTC, and bytes are Base64."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def say(text: str = "", *, color: str | None = None, bold: bool = False, err: bool = False) -> None:
    """One line of text."""
    click.secho(printable(text), fg=color, bold=bold or None, err=err)


def cell_text(value: Any) -> str:
    """A value as a person reads it. None is `unknown`: pass "" for a value that does not apply."""
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | Decimal):
        return format(value, ",f" if isinstance(value, Decimal) else ",")
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    return printable(str(value))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], *, title: str | None = None) -> None:
    """Aligned columns, numbers to the right. Nothing is wrapped or cut, so ids can be copied."""
    from rich.cells import cell_len

    values = list(rows)
    lines = [[printable(heading) for heading in headings], *([cell_text(value) for value in row] for row in values)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(type(row[index]) in (int, float, Decimal) for row in values) for index in range(len(headings))]
    if title:
        say(title, bold=True)
    for number, line in enumerate(lines):
        pads = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = (pad + text if right else text + pad for text, pad, right in zip(line, pads, numeric, strict=True))
        if number or any(headings):
            click.secho("  " + "  ".join(cells).rstrip(), dim=number == 0 or None)


def print_counts(summary: dict[str, Any]) -> None:
    """The balance of a run or a store, and its reasons."""
    received = summary["inputRecords"]
    always = {"received": "inputRecords", "accepted": "acceptedEvents", "duplicates": "duplicateRecords"}
    always |= {"rejected": "quarantinedRecords"}
    if_any = {"discarded": "discardedRecords", "redelivered": "redeliveredRecords", "write failures": "writeFailures"}
    lines = [(label, summary[key]) for label, key in always.items()]
    lines += [(label, summary[key]) for label, key in if_any.items() if summary.get(key)]
    shares = [f"{count / received:6.1%}" if received and label != "received" else "" for label, count in lines]
    print_table(["", "", ""], [(*line, share) for line, share in zip(lines, shares, strict=True)])
    if summary["reasons"]:
        say()
        print_table(["reason", "records"], sorted(summary["reasons"].items(), key=lambda pair: -pair[1]))
