"""The runbook's drill, with the commands and the expected figures read from the page itself."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from eventgate.store import open_store
from tests.support import ROOT

DRILL = (ROOT / "docs/runbook.md").read_text().partition("## The drill")[2]
START, IN_A_TERMINAL = (block.splitlines() for block in re.findall(r"```sh\n(.*?)```", DRILL, re.DOTALL))
FIGURES = re.findall(r"^\| \d \|.*\| (\d) \| (\d) \| (\d) \| (\d) \|$", DRILL, re.MULTILINE)


@pytest.fixture
def gated(eventgate, tmp_path, monkeypatch):
    export, run, _ = map(shlex.split, START)
    (tmp_path / "templates").symlink_to(ROOT / "templates")
    monkeypatch.setenv(*export[1].split("="))
    assert eventgate(*run[1:]).status == 0
    return open_store("drill.duckdb")


@contextmanager
def console():
    command = [sys.executable, "-m", "eventgate_ops", *shlex.split(START[-1])[1:], "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        finally:
            server.terminate()


def assert_finished(store, eventgate):
    assert store.database.rows("SELECT currency, events, cents FROM {totals}") == [
        {"currency": "EUR", "events": 4, "cents": 10000}
    ]
    assert eventgate("status", "--json").json["quarantinedRecords"] == 0
    assert eventgate("verify").status == 0
    actions = [entry["action"] for entry in eventgate("audit", "--json").json["entries"]]
    assert sorted(actions) == ["discard", "discard", "replay", "view-evidence"]


@pytest.fixture
def page(tab):
    """In a context of its own, for the listeners."""
    with tab.context.browser.new_context() as context:
        yield context.new_page()


def test_the_drill_in_a_browser(gated, page, eventgate):
    requested, complaints = [], []
    page.context.on("request", lambda request: requested.append(request.url))
    page.context.on("console", lambda message: complaints.append(message.text))
    page.context.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))

    def follow(name):
        page.get_by_role("link", name=name).first.click()

    def check(step):
        overview.reload()
        names = ("accepted", "duplicates", "rejected", "discarded")
        assert (
            tuple("".join(overview.locator(f"#{name}").all_inner_texts()) or "0" for name in names) == FIGURES[step - 1]
        )
        expect(overview.get_by_text("The counts balance")).to_be_visible()

    def apply(step):
        expect(page.get_by_text("Preview: nothing was changed.")).to_be_visible()
        check(step - 1)
        page.get_by_label("Reference").fill(f"DRILL-{step}")
        page.get_by_label("Note").fill("the drill")
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_role("status")).to_contain_text(f"Applied as DRILL-{step}")
        check(step)

    def open_record(reason):
        follow("Overview")
        follow(reason)
        page.locator("tbody a.mono").first.click()

    with console() as url:
        page.goto(url)
        overview = page.context.new_page()
        overview.goto(page.url)
        follow("Clear what was resent")
        apply(2)

        open_record("event-conflict")
        expect(page.locator(".differs td")).to_have_text(["30.00", "300.00"])
        follow("Keep this value")
        apply(3)

        open_record("payload-syntax")
        page.get_by_role("button", name="Show unmasked").click()
        expect(page.locator("pre")).to_have_text('<script>alert("this is not JSON")</script>')
        follow("Discard")
        apply(4)

        follow("Audit")
        expect(page.locator("tbody tr")).to_have_count(4)
    assert complaints == []
    assert [other for other in requested if not other.startswith(urljoin(url, "/"))] == []
    assert_finished(gated, eventgate)


def test_the_drill_in_a_terminal(gated, eventgate):
    for line in IN_A_TERMINAL:
        assert eventgate(*shlex.split(line)[1:]).status == 0, line
    assert_finished(gated, eventgate)
