"""Replay, discard and keep: a GET previews, and a POST applies exactly what that preview showed."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from flask import Blueprint, render_template, request, url_for

from eventgate.store import Selection
from eventgate.support.errors import InvalidInput
from eventgate_ops.console import answers, errors, filters
from eventgate_ops.console.settings import current
from eventgate_ops.inspection import pending
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.discard import discard
from eventgate_ops.resolve.keep import keep
from eventgate_ops.resolve.refusals import ReferenceUsed, SetChanged
from eventgate_ops.resolve.replay import replay

blueprint = Blueprint("resolving", __name__)

_NEEDED = {"reference": "Give a ticket or another name for this change.", "note": "Say why, for the audit."}


@dataclass(frozen=True)
class _Change:
    action: str
    selection: Selection
    superseded: bool = False
    kept: str | None = None

    def carry_out(self, approval: Approval | None = None) -> dict[str, Any]:
        store = current().store
        if self.kept:
            return keep(store, self.kept, approval=approval)
        if self.action == "discard":
            return discard(store, self.selection, approval=approval)
        return replay(store, self.selection, superseded=self.superseded, approval=approval)

    @property
    def address(self) -> str:
        given: dict[str, Any] = {"all": 1, "superseded": self.superseded and 1, **filters.arguments(self.selection)}
        given = {"keep": self.kept} if self.kept else {name: value for name, value in given.items() if value}
        return url_for("resolving.change", action=self.action, **given)

    def page(self, result: dict[str, Any], mistakes: dict[str, str] | None = None, refusal: str = "") -> str:
        records = self.selection.records
        return render_template(
            "change.html",
            change=self,
            result=result,
            record_id=self.kept or (records[0] if len(records) == 1 else None),
            listed_by=filters.arguments(replace(filters.requested(), records=())),
            mistakes=mistakes or {},
            refusal=refusal,
        )


@blueprint.route("/<any(replay, discard):action>", methods=["GET", "POST"])
def change(action: str) -> tuple[str, int]:
    asked = _asked(action)
    if request.method != "POST":
        return asked.page(asked.carry_out()), 200
    reference, note, digest = (request.form.get(name, "").strip() for name in ("reference", "note", "digest"))
    mistakes, refusal = {name: text for name, text in _NEEDED.items() if not request.form.get(name, "").strip()}, ""
    try:
        if digest and not mistakes:
            result = asked.carry_out(Approval(reference, note, current().actor, digest))
            answers.let_last()
            return asked.page(result), 200
    except ReferenceUsed as error:
        mistakes = {"reference": errors.sentence(error)}
    except SetChanged:
        pass  # the page says so whenever its digest is not the form's, whatever was refused first
    except InvalidInput as error:
        refusal = errors.sentence(error)
    try:
        return asked.page(asked.carry_out(), mistakes, refusal), 409
    except InvalidInput as error:
        return errors.page("Not applied", errors.sentence(error), error), 409


def _asked(action: str) -> _Change:
    if action == "discard" and (kept := request.args.get("keep")):
        return _Change(action, Selection(), kept=kept)
    for name, mistake in filters.mistakes().items():
        raise InvalidInput(f"{name.capitalize()}: {mistake}")
    asked = filters.requested()
    if asked == Selection() and request.args.get("all") != "1":
        raise InvalidInput("no record is selected; go back and tick at least one")
    selection = filters.in_force(asked, current().settled() if asked.search else None)
    if request.method != "POST" and not (selection.records or selection.until):
        selection = _pinned(selection)
    return _Change(action, selection, superseded=action == "replay" and request.args.get("superseded") == "1")


def _pinned(selection: Selection) -> Selection:
    """Without an end, each new rejection of a live stream would change the set, and no preview could be applied."""
    newest = pending.summary(current().store, selection, settled=current().settled())["newestAt"]
    return replace(selection, until=newest and newest + timedelta(microseconds=1))
