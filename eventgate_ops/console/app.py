"""Puts the pages, the guard and the error pages together."""

import re
from typing import Any

from flask import Flask
from markupsafe import Markup, escape

from eventgate_ops.console import errors, guard, pages, resolving
from eventgate_ops.console.answers import Answers, outdate_earlier_pages
from eventgate_ops.console.filters import LAST_PAGE
from eventgate_ops.console.settings import Console
from eventgate_ops.inspection.audit import counts_text, outcome_text
from eventgate_ops.render import outcomes
from eventgate_ops.render.text import age, cell_text, consumers_text, printable

# No-break spaces, tabs, and the joiners within emoji and some scripts.
_TYPED = re.compile(r"([\t\xa0\u202f]|(?<=[^\0-\x7f])[\u200c\u200d](?=[^\0-\x7f]))")


def create_app(console: Console) -> Flask:
    app, answers = Flask(__name__), Answers()
    app.config.update(CONSOLE=console, MAX_CONTENT_LENGTH=64 << 10)
    app.jinja_options = {"finalize": _visible, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(text=cell_text, age=age, share=_share, cut=_cut, prose=_prose)
    app.jinja_env.filters.update(outcome=outcome_text, counts=counts_text, consumers=consumers_text)
    app.jinja_env.globals.update(console=console, last_page=LAST_PAGE, outcomes=outcomes)
    app.before_request(guard.admit)
    app.before_request(answers.hand_out)
    app.after_request(guard.protect)
    app.after_request(outdate_earlier_pages)
    app.after_request(answers.put_aside)  # the last to be added is the first to run
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(resolving.blueprint)
    app.register_error_handler(Exception, errors.error_page)
    return app


def _visible(value: Any) -> Any:
    """Jinja escapes markup. This also spells out control and direction marks, which could hide or reorder text.

    What a form sends back has to stay as it is, so it goes through the filter `e`.
    """
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _share(count: int, total: int | None) -> str:
    if not total:
        return ""
    share = count / total
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def _prose(text: str | None) -> Markup:
    """For what an operator wrote: marks that belong to ordinary writing are not spelt out."""
    return escape("".join(part if odd % 2 else printable(part) for odd, part in enumerate(_TYPED.split(text or ""))))
