"""The decision note, as Markdown or as one HTML file. Users' text stays text in both."""

import html
import re
from collections.abc import Iterator
from datetime import UTC
from decimal import Decimal
from typing import Any, NamedTuple

from eventgate import locations
from eventgate.errors import InvalidInput
from eventgate_ops.cli.output import cell_text, printable
from eventgate_ops.desk.pending import age

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin-top: 2rem } table { border-collapse: collapse; margin: 1rem 0 }
th, td { border-bottom: 1px solid #d8dde4; padding: .3rem .8rem; text-align: left }
.number { text-align: right; font-variant-numeric: tabular-nums }"""
_MARKUP = re.compile(r"([\\`*\[\]<>|&~!#$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//))")


class _Heading(NamedTuple):
    level: int
    text: str


class _Table(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]

    def numeric(self) -> list[bool]:
        return [
            any(type(value) in (int, float, Decimal) for value in column) for column in zip(*self.rows, strict=True)
        ]


def write(report: dict[str, Any], location: str) -> None:
    """The suffix chooses the format."""
    render = {"md": as_markdown, "html": as_html, "htm": as_html}.get(location.rpartition(".")[2].lower())
    if render is None:
        raise InvalidInput(f"--output {location}: end the name with .md or .html")
    with locations.open_write(location) as file:
        file.write(render(report).encode())


def as_markdown(report: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        return _MARKUP.sub(r"\\\1", cell_text(value))

    parts = []
    for block in _blocks(report):
        if isinstance(block, _Table):
            rule = ["--:" if numeric else "---" for numeric in block.numeric()]
            lines = [map(text, block.headings), rule, *(map(text, row) for row in block.rows)]
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        else:
            parts.append(f"{'#' * block.level} {text(block.text)}" if isinstance(block, _Heading) else text(block))
    return "\n\n".join(parts) + "\n"


def as_html(report: dict[str, Any]) -> str:
    def row(tag: str, values: list[Any], numeric: list[bool]) -> str:
        opening = (f'<{tag} class="number">' if right else f"<{tag}>" for right in numeric)
        cells = (f"{start}{html.escape(cell_text(one))}</{tag}>" for start, one in zip(opening, values, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Decision note: {html.escape(report['contract'])}</title><style>{_STYLE}</style>",
    ]
    for block in _blocks(report):
        if isinstance(block, _Table):
            numeric = block.numeric()
            parts += ["<table>", row("th", block.headings, numeric), *(row("td", r, numeric) for r in block.rows)]
            parts.append("</table>")
        else:
            tag, text = (f"h{block.level}", block.text) if isinstance(block, _Heading) else ("p", block)
            parts.append(f"<{tag}>{html.escape(printable(text))}</{tag}>")
    return "\n".join(parts) + "</html>\n"


def _blocks(report: dict[str, Any]) -> Iterator[_Heading | _Table | str]:
    as_of = report["asOf"].astimezone(UTC).isoformat().replace("+00:00", "Z")
    since = f", for records received since {cell_text(report['since'])}" if report["since"] else ""
    yield _Heading(1, f"Decision note: {report['contract']}")
    yield f"As of {as_of}{since}. Contract version {report['contractVersion']}, store {report['store']}."
    yield _Heading(2, "Decision")
    yield from _decision(report)
    yield _Heading(2, "Records")
    counts = {
        "received": "inputRecords",
        "accepted events": "acceptedEvents",
        "of those, disputed": "disputedEvents",
        "duplicates": "duplicateRecords",
        "pending": "quarantinedRecords",
        "of those, missing their evidence": "missingEvidence",
        "discarded": "discardedRecords",
        "redelivered": "redeliveredRecords",
        "write failures": "writeFailures",
    }
    yield _Table(["", "records"], [[label, report[key]] for label, key in counts.items()])
    if report["totals"] and report["totalsOf"]:
        yield _Heading(2, "Totals of accepted events")
        yield _totals(report)
    yield _Heading(2, "Pending")
    yield from _pending(report)


def _decision(report: dict[str, Any]) -> Iterator[str]:
    if report["quarantinedRecords"] or report["neverArrived"] or report["writeFailures"] or report["failedRuns"]:
        yield f"This is a partial delivery. Records pending: {report['quarantinedRecords']:,}."
    else:
        yield "Nothing that arrived is pending."
    if report["expectedRecords"] is None:
        yield "The number of records published is unknown, so this note cannot say whether all of them arrived."
    else:
        yield f"Published: {report['expectedRecords']:,}. Never arrived: {cell_text(report['neverArrived'])}."
        if report["beyondExpected"]:
            yield f"More arrived than were said to be published: {report['beyondExpected']:,} more."
    causes = " ".join(report["provisionalBecause"]).replace("`", "")
    yield f"The figures are provisional. {causes}" if causes else "The figures are not provisional."
    if report["approver"]:
        yield f"Who decides on a partial delivery: {report['approver']}."
    else:
        yield "Nobody is named to decide on a partial delivery: the contract has no approver."


def _totals(report: dict[str, Any]) -> _Table:
    lines = report["totals"]
    day = ["day"] if any(line["day"] for line in lines) else []
    rows = [
        [
            *("(none)" if value is None else value for value in (*map(line.get, day), *line["by"].values())),
            line["events"],
            line["sum"],
            [flag for flag in ("disputed", "provisional") if line[flag]],
        ]
        for line in lines
    ]
    return _Table([*day, *lines[0]["by"], "events", report["totalsOf"], "note"], rows)


def _pending(report: dict[str, Any]) -> Iterator[_Table | str]:
    pending, within = report["pending"], report["resolveWithin"]
    if not pending["openRecords"]:
        yield "Nothing is pending."
        return
    overdue = ["overdue"] if within else []
    for names, lines in ((["owner"], pending["owners"]), (["reason", "owner"], pending["groups"])):
        rows = [
            [
                *(line[name] or "(none)" for name in names),
                line["records"],
                age(line["oldestAt"], report["asOf"]),
                *map(line.get, overdue),
            ]
            for line in lines
        ]
        yield _Table([*names, "records", "oldest", *overdue], rows)
    if within:
        yield f"Overdue, after more than {within}: {pending['overdue']:,}."
    else:
        yield "What is overdue is unknown: the contract has no resolve_within."
