import html
import re
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from eventgate.store import open_store
from eventgate_ops.console.app import create_app
from eventgate_ops.console.settings import Console
from tests.support import ROOT, deliver

OWN = {"Origin": "http://localhost"}
PAGES = ("/", "/rejections", "/record?id=r4", "/runs", "/drift", "/audit")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--process-per-site",
]


def with_drill(address):
    """The drill's records, with line N as record rN."""
    store = open_store(address)
    lines = (ROOT / "templates/drill.jsonl").read_bytes().splitlines()
    deliver(store, {f"r{number}": line for number, line in enumerate(lines, 1)})
    return store


@pytest.fixture
def store(tmp_path):
    return with_drill(str(tmp_path / "store.duckdb"))


@pytest.fixture(scope="package")
def tab():
    """One for all tests, since a new one costs more than most of them."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    # Playwright turns off the cache from which a person's browser restores a page on Back.
    options = {"executable_path": chromium, "args": OFFLINE, "ignore_default_args": ["--disable-back-forward-cache"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        context = browser.new_context()
        context.set_default_timeout(120_000)  # for the emulator
        yield context.new_page()


@pytest.fixture
def page(tab):
    yield tab
    for other in tab.context.pages[1:]:
        other.close()
    tab.context.clear_cookies()
    tab.set_viewport_size({"width": 1280, "height": 720})


@contextmanager
def serving(app):
    """Gives the port."""
    with make_server("127.0.0.1", 0, app, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.port
        server.shutdown()


@pytest.fixture
def browse(page):
    """Starts a console on a store and signs the page in. Gives a function that opens a path."""
    with ExitStack() as servers:

        def start(store, **settings):
            console = Console(store, "run-team", **settings)
            root = f"http://127.0.0.1:{servers.enter_context(serving(create_app(console)))}"
            page.request.get(f"{root}/?token={console.token}", max_redirects=0)
            return lambda path: page.goto(root + path)

        yield start


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def send(page, reference="INC-1", note="why"):
    page.get_by_label("Reference").fill(reference)
    page.get_by_label("Note").fill(note)
    page.get_by_role("button", name="Apply").click()


def signed_in(store, **settings):
    console = Console(store, "run-team", **settings)
    client = create_app(console).test_client()
    assert client.get("/", query_string={"token": console.token}).status_code == 303
    return client


def figures(response):
    assert response.status_code in (200, 409), response.text
    return dict(re.findall(r'<dd id="(\w+)">(.*?)</dd>', response.text))


def listed(response):
    assert response.status_code == 200, response.text
    return re.findall(r'href="/record\?id=(\w+)">\1<', response.text)


def apply(client, preview, **fields):
    """Sends a preview's form, as a browser would."""
    action, digest = re.search(r'method="post" action="(.*?)">\s*<input .*? value="(\w+)"', preview.text).groups()
    form = {"digest": digest, "reference": "INC-1", "note": "why"} | fields
    return client.post(html.unescape(action), data=form, headers=OWN)
