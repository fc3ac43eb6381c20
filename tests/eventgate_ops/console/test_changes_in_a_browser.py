"""A preview shows what a change rests on, and its answer says what happened."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urljoin
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect

from eventgate.store.questions.nearby import Nearby
from tests.eventgate_ops.console.conftest import follow, send
from tests.support import deliver, payment, states


def rows(page, section):
    return [" ".join(text.split()) for text in page.locator(f"#{section} tbody tr").all_inner_texts()]


@pytest.mark.parametrize("path", ["/discard?record=r8", "/replay?all=1&superseded=1"])
def test_two_overlapping_posts_of_one_form_apply_it_once(store, page, browse, monkeypatch, path):
    """The browser's post has found the reference unused, and plans only once the other post has committed."""
    browse(store)(path)
    form = page.locator("#apply")
    action, digest = urljoin(page.url, form.get_attribute("action")), form.locator("[name=digest]").input_value()
    around, first = Nearby.around, threading.Lock()
    cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
    headers = {"Cookie": cookies, "Origin": urljoin(action, "/").rstrip("/")}
    twin = Request(action, urlencode({"digest": digest, "reference": "INC-1", "note": "why"}).encode(), headers)
    answers = []

    def overtaken(*args):
        if first.acquire(blocking=False):
            with ThreadPoolExecutor(1) as pool, pool.submit(build_opener(ProxyHandler({})).open, twin).result() as one:
                answers.append(one.read().decode())
        return around(*args)

    monkeypatch.setattr(Nearby, "around", overtaken)
    send(page)
    expect(page.get_by_role("status")).to_contain_text("Already applied as INC-1")
    assert "Applied as INC-1" in answers[0] and len(store.audit.entries()) == 1


def test_a_refused_form_keeps_its_text_and_says_that_the_set_has_grown(store, page, browse):
    visit, note = browse(store), "a\xa0b\tc 👩\u200d💻 \"<'&"
    visit("/discard?record=r8")
    send(page)
    visit("/replay?record=r6&superseded=1")
    deliver(store, {"r9": payment("resent-1", "wrong"), "r10": payment("resent-1", "40.00")})
    send(page, note=note)
    expect(page.get_by_role("alert")).to_contain_text("The set has changed since that preview")
    expect(page.get_by_role("alert")).to_contain_text("It was: 1 accepted, 1 discarded. It is now: 1 accepted, 1 dup")
    expect(page.get_by_label("Reference")).to_have_accessible_description(re.compile("used by run-team for another"))
    assert "--" not in page.inner_text("main")
    page.get_by_label("Reference").fill("INC-2")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("status")).to_contain_text("Applied as INC-2")
    assert store.audit.entries()[0]["note"] == note
    visit("/audit")
    assert note in page.locator("tbody tr").first.text_content()


def test_a_replay_names_its_records_with_their_values_and_its_effect_on_the_totals(store, page, browse):
    visit = browse(store)
    visit("/rejections?reason=amount-format")
    follow(page, "Clear what was resent")
    expect(page.locator("main")).to_contain_text("the 1 selected bring in 1 more of their events' open records")
    assert rows(page, "list-accepted") == ["r7 resent-1 peer-invalid amount 40.00 currency EUR"]
    assert rows(page, "list-discarded") == ['r6 resent-1 pending amount-format amount "40,00" currency EUR']
    assert rows(page, "totals") == ["currency EUR +1 +40.00"]
    send(page)
    expect(page.locator("#list-accepted")).to_contain_text("r7")
    deliver(store, [payment("once", "bad")])
    visit("/replay?all=1&superseded=1")
    expect(page.locator(".causes")).to_contain_text(
        "1 never-resent No valid value has arrived since the invalid record"
    )
    expect(page.locator("main")).to_contain_text("This replay would change no record")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)


def test_a_discard_shows_values_and_what_remains_and_a_resend_does_not_finish_it(store, page, browse):
    visit = browse(store)
    visit("/discard?record=r2")
    assert rows(page, "totals") == ["currency EUR -1 -20.00"]
    assert rows(page, "list-discarded")[1].endswith(
        "duplicate amount 20.00 currency EUR nothing: the event will be missing"
    )
    follow(page, "Cancel")
    expect(page.locator("h1")).to_contain_text("Record r2")
    visit("/discard?record=r5")
    assert rows(page, "list-discarded") == ["r5 conflict-1 pending amount 300.00 currency EUR 1 open record"]
    assert rows(page, "list-remaining") == ["r4 conflict-1 pending amount 30.00 currency EUR"]
    send(page)
    visit("/replay?all=1&superseded=1")
    expect(page.locator(".causes")).to_contain_text("It is the value left of a conflict, and nobody resent it")
    send(page, "INC-2")
    expect(page.get_by_role("status")).to_contain_text("Applied as INC-2")
    assert [states(store)[record] for record in ("r4", "r7")] == ["rejected", "accepted"]


def test_keeping_a_value_withdraws_the_accepted_one_in_the_same_change(store, page, browse):
    deliver(store, {"r9": payment("duplicate-1", "2.00")})
    browse(store)("/record?id=r9")
    follow(page, "Keep this value")
    assert rows(page, "totals") == ["currency EUR +0 -18.00"]
    assert [row.split()[0] for row in rows(page, "list-discarded")] == ["r2", "r3"]
    send(page)
    follow(page, "Back to the event")
    expect(page.locator("h1")).to_have_text("Record r9 accepted")
    assert [entry["reference"] for entry in store.audit.entries()] == ["INC-1"]


def test_back_and_a_second_tab_lead_on(store, page, browse):
    visit = browse(store)
    visit("/record?id=r8")
    page.get_by_role("button", name="Show unmasked").click()
    follow(page, "Audit")
    page.go_back()
    expect(page.get_by_role("button", name="Show unmasked")).to_be_visible()
    follow(page, "Discard")
    second = page.context.new_page()
    second.goto(page.url)
    send(page)
    follow(page, "See what is pending")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("Applied as INC-1")
    page.go_back()
    send(second, "INC-2")
    for tab in (page, second):
        expect(tab.get_by_role("alert")).to_contain_text("Record r8 is already discarded.")
        follow(tab, "See the record")
        expect(tab.locator("h1")).to_have_text("Record r8 discarded")
    assert [entry["action"] for entry in store.audit.entries()] == ["discard", "view-evidence"]
