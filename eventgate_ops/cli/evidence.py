"""`eventgate evidence`."""

from typing import Any

import click

from eventgate_ops.cli import options
from eventgate_ops.cli.desk_options import unmasked_option
from eventgate_ops.cli.output import print_json, print_table, say, say_how_settled
from eventgate_ops.render.text import cell_text

_SHOWN_CHARACTERS = 10_000
_NO_PAYLOAD = {"erased": "The payload was erased.", "never-kept": "Only a rejected record's payload is kept."}


@click.command()
@click.argument("record_id")
@options.store_option
@options.contract_option
@unmasked_option
@options.actor_option
@options.exact_option
@options.max_bytes_option
@options.json_option
def evidence(
    record_id: str,
    store: str | None,
    contract: str | None,
    unmasked: bool,
    actor: str,
    exact: bool,
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """One record as it was received, beside the others of its event. Viewing it unmasked is audited.

    \b
    Example:
      eventgate evidence c80ee99414614819bb16-00000000045
    """
    from eventgate_ops.inspection import evidence as finding
    from eventgate_ops.render.masking import Masking

    opened = options.existing_store(store, contract, max_bytes)
    as_received = unmasked or not Masking.of(opened.existing()).columns
    found = finding.evidence(opened, record_id, viewer=actor if as_received else None, exact=exact)
    if as_json:
        fields = [{key: value for key, value in one.items() if key != "excerpts"} for one in found["fields"]]
        print_json(found | {"fields": fields})
        return
    say(f"Record {found['recordId']}: {found['state']}", bold=True)
    facts = {"event": "eventId", "received": "receivedAt", "source": "source", "run": "runId", "owner": "owner"}
    facts |= {"contract version": "contractVersion", "payload SHA-256": "payloadSha256"}
    print_table(["", ""], [[label, cell_text(found[key])] for label, key in facts.items() if found[key] is not None])
    _section("Reasons", ["code", "stage", "message"], found["details"])
    _print_payload(found)
    _print_event(found)
    _section("Resolutions", ["at", "state", "reference", "actor", "note"], found["history"])
    say_how_settled(found)


def _section(title: str, keys: list[str], rows: list[dict[str, Any]]) -> None:
    if rows:
        say()
        print_table(keys, [[row[key] for key in keys] for row in rows], title=title)


def _print_payload(found: dict[str, Any]) -> None:
    say()
    say("Payload, masked (--unmasked shows it, and is audited)" if found["masked"] else "Payload", bold=True)
    if header := (found["readAs"] or {}).get("header"):
        say(f"  columns: {', '.join(header)}")
    say(f"  {_NO_PAYLOAD.get(found['payloadState']) or _cut(found['payload'], _SHOWN_CHARACTERS)}")
    if found["unknownKeys"] is not None:
        say(f"  unknown keys: {_cut(found['unknownKeys'], _SHOWN_CHARACTERS)}")
    if found["correction"] is not None:
        say(f"  corrected to: {_cut(found['correction'], _SHOWN_CHARACTERS)}")
    _section("Attributes", ["name", "value"], [{"name": k, "value": v} for k, v in found["attributes"].items()])


def _print_event(found: dict[str, Any]) -> None:
    if not found["fields"] and not found["peers"]:
        return
    records = {place: one for place, one in enumerate([found, *found["peers"]]) if not one["sameAs"]}
    lines = [["", "state", *(record["state"] for record in records.values())]]
    if any(record["equalRecords"] for record in records.values()):
        lines.append(["", "equal records", *(f"{record['equalRecords']:,}" for record in records.values())])
    for field in found["fields"]:
        lines.append(
            ["*" if field["differs"] else "", field["field"], *(field["excerpts"][at] or "" for at in records)]
        )
    say()
    title = f"The event's {found['peerCount'] + 1:,} records (* differs)" if found["peers"] else "Fields"
    print_table(["", "", *(record["recordId"] for record in records.values())], lines, title=title)
    if more := found["peerCount"] + 1 - sum(record["equalRecords"] + 1 for record in records.values()):
        say(f"  and {more:,} more")


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}… (--json has it all)"
