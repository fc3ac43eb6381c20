"""Errors in the console's words, and the page for one that leaves nothing else to show."""

from flask import render_template, request
from werkzeug.exceptions import HTTPException

from eventgate.support.errors import InvalidInput
from eventgate_ops.inspection.record_search import UnknownRecord
from eventgate_ops.render.text import cell_text, one_line
from eventgate_ops.resolve.refusals import AlreadySettled, ReferenceUsed


def sentence(error: InvalidInput) -> str:
    """The desk's own texts name flags and commands."""
    if isinstance(error, ReferenceUsed):
        actor, action, time = error.first["actor"], error.first["action"], cell_text(error.first["at"])
        return f"This reference was used by {actor} for another {action}, at {time}. Give a new one."
    if isinstance(error, AlreadySettled):
        return f"Record {error.record_id} is already {'a ' * (error.state == 'duplicate')}{error.state}."
    if isinstance(error, UnknownRecord):
        return f"The store has no record or event with the id {error.record_id}"
    text = str(error)
    return f"{text[:1].upper()}{text[1:]}." if text.partition(" ")[0].isalpha() else text


def error_page(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        return page(error.name, error.description), error.code or 500
    if isinstance(error, InvalidInput):
        return page("That cannot be done", sentence(error), error), 400
    return page("The request failed", one_line(str(error) or type(error).__name__)), 503


def page(title: str, message: str | None, cause: InvalidInput | None = None) -> str:
    about = request.args.get("keep") or request.args.get("record")
    record_id = cause.record_id if isinstance(cause, AlreadySettled) else about
    known = cause and not isinstance(cause, UnknownRecord)
    return render_template("error.html", title=title, message=message, record_id=record_id if known else None)
