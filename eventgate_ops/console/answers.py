"""Makes Back and reload safe: neither sends a form again, nor shows a page as it was left."""

import secrets
import threading
from typing import NamedTuple

from flask import g, redirect, request
from werkzeug import Response

_MOST = 50


class _Answer(NamedTuple):
    page: bytes
    status: int
    lasting: bool


def let_last() -> None:
    """Otherwise the answer is shown once, and its address then gives the page that had the form."""
    g.answer_lasts = True


def outdate_earlier_pages(response: Response) -> Response:
    """Despite `no-store`, Back in Chromium restores a page with what was typed in it, unless a cookie has changed."""
    if response.mimetype == "text/html" and response.status_code not in (303, 403):
        response.set_cookie("eventgate-page", secrets.token_urlsafe(6), httponly=True, samesite="Strict")
    return response


class Answers:
    """Sends a browser from a form on to an address that has the answer."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Answer] = {}
        self._lock = threading.Lock()

    def put_aside(self, response: Response) -> Response:
        """A program that posts a form gets its answer at once."""
        from_browser = request.method == "POST" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if not from_browser or not request.endpoint or response.status_code == 403:
            return response
        key = secrets.token_urlsafe(12)
        with self._lock:
            self._waiting[key] = _Answer(response.get_data(), response.status_code, g.get("answer_lasts", False))
            if len(self._waiting) > _MOST:
                del self._waiting[next(iter(self._waiting))]
        return redirect(f"{request.path}?answer={key}&{request.query_string.decode('latin-1')}", 303)

    def hand_out(self) -> Response | None:
        key = request.args.get("answer", "") if request.method == "GET" else ""
        with self._lock:
            answer = self._waiting.get(key)
            if answer and not answer.lasting:
                del self._waiting[key]
        return Response(answer.page, answer.status, mimetype="text/html") if answer else None
