"""Lets in only the browser that was given the token, and only by the console's own pages."""

import hmac
import re

from flask import abort, make_response, redirect, render_template, request, url_for
from werkzeug import Response

from eventgate_ops.console.settings import current

# Another name would be a site that points its DNS here. Any port will do, since a tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, a browser sends its own forms with a null Origin
    "Cache-Control": "no-store",
}


def admit() -> Response | None:
    console, host = current(), request.headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        abort(403, "The console answers only as 127.0.0.1 or localhost.")
    reads, origin = request.method in ("GET", "HEAD"), request.headers.get("Origin")
    site, has_token = (
        request.headers.get("Sec-Fetch-Site"),
        reads and _same(request.args.get("token", ""), console.token),
    )
    # A browser sends the cookie from a page on another port of this machine too. A link there needs the token.
    foreign = site == "same-site" and not (has_token and request.headers.get("Sec-Fetch-Dest") == "document")
    if foreign or (origin != f"http://{host}" and (origin is not None or not reads)):
        abort(403, "This request did not come from the console's own pages.")
    if request.endpoint == "static":
        return None
    cookie = f"eventgate-{request.environ['SERVER_PORT']}"  # so that two consoles can be open at once
    if has_token:
        # After a redirect the request would still be the linking page's, so a page of the console's own leads on.
        linked = site in ("same-site", "cross-site")
        response = make_response(render_template("enter.html")) if linked else redirect(url_for("pages.overview"), 303)
        response.set_cookie(cookie, console.session, httponly=True, samesite="Strict")
        return response
    if not _same(request.cookies.get(cookie, ""), console.session):
        abort(403, "Open the address that `eventgate console` printed when it started; it holds the token.")
    if console.read_only and (not reads or request.blueprint == "resolving"):
        abort(403, "This console only reads. Start it without --read-only to resolve records or see a payload.")
    return None


def protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
