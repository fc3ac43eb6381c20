"""A selection of records, to and from a page's address."""

from dataclasses import replace
from typing import Any

from flask import request

from eventgate.store import Scope, Selection
from eventgate_ops.console.settings import current
from eventgate_ops.console.times import HINT, moment
from eventgate_ops.inspection.record_search import narrowed_to_id
from eventgate_ops.render.text import json_value

PAGE_SIZE, LAST_PAGE = 50, 200
_LISTS = {"record": "records", "event": "events", "reason": "reasons", "owner": "owners", "run": "runs"}


def requested() -> Selection:
    """An empty box of a form is no filter, and neither is one of the `mistakes`."""
    lists: dict[str, Any] = {field: tuple(filter(None, request.args.getlist(name))) for name, field in _LISTS.items()}
    return Selection(**lists, since=moment(_box("since")), until=moment(_box("until")), search=id_in("search"))


def mistakes() -> dict[str, str]:
    """What is wrong with a box, by its name."""
    times = {name: moment(_box(name)) for name in ("since", "until") if _box(name)}
    since, until = times.get("since"), times.get("until")
    if since and until and until <= since:
        return {"until": "This has to be later than Since."}
    return {name: HINT for name, time in times.items() if time is None}


def id_in(name: str) -> str:
    """Without the ellipsis of an id that a page has cut short."""
    return _box(name).removesuffix("...").strip("…") or _box(name)


def arguments(selection: Selection) -> dict[str, Any]:
    """An age becomes a time here, so that a preview and its apply mean the same records."""
    given = {name: list(getattr(selection, field)) for name, field in _LISTS.items()}
    times = {name: [json_value(time)] for name in ("since", "until") if (time := getattr(selection, name))}
    search = {"search": [selection.search] if selection.search else []}
    return {name: values for name, values in (given | times | search).items() if values}


def in_force(asked: Selection, settled: Scope | None) -> Selection:
    """The console's --since bounds every selection but that of named records. A whole id wins over a part of one."""
    bounds = (asked.since, None if asked.records else current().since)
    selection = replace(asked, since=max(filter(None, bounds), default=None))
    # A form has the selection of its preview.
    partly = request.method == "POST" or request.args.get("partly") == "1"
    return selection if partly else narrowed_to_id(current().store, selection, settled)


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), LAST_PAGE)


def _box(name: str) -> str:
    return request.args.get(name, "").strip()
