import socket
from pathlib import Path

import pytest

from eventgate_ops.console.app import create_app
from eventgate_ops.console.settings import Console
from tests.eventgate_ops.console.conftest import OWN, PAGES, signed_in


def test_nothing_is_shown_without_the_token(store):
    client = create_app(Console(store, "run-team")).test_client()
    client.set_cookie("eventgate-80", "guess")
    for path in (*PAGES, "/replay?all=1", "/?token=", "/?token=é", "/nowhere"):
        response = client.get(path)
        assert response.status_code == 403
        assert "store.duckdb" not in response.text and "run-team" not in response.text
    assert client.post("/record?id=r4", headers=OWN).status_code == 403


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address(store):
    console = Console(store, "run-team")
    response = create_app(console).test_client().get(f"/?token={console.token}")
    cookie = response.headers["Set-Cookie"]
    assert response.location == "/"
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie and console.token not in cookie


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org", "127.0.0.1.example.org:80", ""])
def test_another_host_is_refused_even_with_the_token(store, host):
    console = Console(store, "run-team")
    response = create_app(console).test_client().get(f"/?token={console.token}", headers={"Host": host})
    assert response.status_code == 403 and "Set-Cookie" not in response.headers


@pytest.mark.parametrize("origin", [None, "null", "http://example.org", "http://localhost:81", "https://localhost"])
def test_a_form_from_another_origin_is_refused(store, origin):
    response = signed_in(store).post("/record?id=r4", headers={"Origin": origin} if origin else {})
    assert response.status_code == 403
    assert store.audit.entries() == []


def test_a_page_on_another_port_cannot_start_queries(store):
    assert signed_in(store).get("/", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


@pytest.mark.parametrize("header", [("Sec-Fetch-Dest", "image"), ("Origin", "http://localhost:81")])
def test_only_a_link_may_bring_the_token_from_another_port(store, header):
    console, headers = Console(store, "run-team"), {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}
    client = create_app(console).test_client()
    assert client.get(f"/?token={console.token}", headers=headers | dict([header])).status_code == 403
    entered = client.get(f"/runs?token={console.token}", headers=headers)
    assert entered.status_code == 200 and "run-team" not in entered.text


def test_an_unmasked_page_is_handed_out_once_and_only_with_the_cookie(store):
    client = signed_in(store)
    sent = client.post("/record?id=r8", headers=OWN | {"Sec-Fetch-Mode": "navigate"})
    assert (sent.status_code, sent.headers["Cache-Control"]) == (303, "no-store")
    assert client.application.test_client().get(sent.location).status_code == 403
    shown, again = client.get(sent.location), client.get(sent.location)
    assert "not JSON" in shown.text and "not JSON" not in again.text
    assert shown.headers["Content-Security-Policy"] == again.headers["Content-Security-Policy"]


def test_every_answer_forbids_scripts_and_caching(store):
    client = signed_in(store)
    for path in (*PAGES, "/nowhere"):
        headers = client.get(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'self';")
        assert headers["Cache-Control"] == "no-store"


def test_read_only_writes_nothing_and_offers_no_change(store):
    before, client = Path(store.address).read_bytes(), signed_in(store, read_only=True)
    for path in PAGES:
        response = client.get(path)
        assert response.status_code == 200
        assert 'method="post"' not in response.text and 'href="/replay' not in response.text
        assert "Discard" not in response.text
    assert client.get("/replay?all=1").status_code == 403
    for path in ("/record?id=r4", "/replay?all=1", "/discard?all=1"):
        assert client.post(path, data={"reference": "r", "note": "n", "digest": "d"}, headers=OWN).status_code == 403
    assert Path(store.address).read_bytes() == before


def test_a_taken_port_a_missing_store_and_no_actor_are_bad_input(store, eventgate):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = eventgate("console", "--store", store.address, "--port", taken.getsockname()[1])
    assert outcome.status == 2 and outcome.err.endswith("give another --port\n")
    assert eventgate("console", "--store", "absent.duckdb").status == 2
    assert eventgate("console", "--store", store.address, "--actor", " ").status == 2
