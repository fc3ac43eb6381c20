"""The pages say what is so, also on a phone, and take what a person types."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from flask import Flask
from playwright.sync_api import expect

from eventgate.store import open_store
from eventgate_ops.console.app import create_app
from eventgate_ops.console.settings import Console
from eventgate_ops.resolve.changes import Approval
from eventgate_ops.resolve.erase import erase
from tests.eventgate_ops.console.conftest import follow, serving
from tests.support import deliver, payment, write_lines

LONG_REASON = "the-number-of-items-in-an-order-must-never-be-below-zero"
ORDERS = f"""
name: orders
version: 1
identity: [id]
unknown_fields: keep
fields:
  id: {{type: string}}
  n: {{type: integer}}
  email: {{type: string, required: false, sensitive: true}}
  items: {{type: array, items: {{type: string}}, required: false}}
rules:
  - {{name: {LONG_REASON}, reject_if: n < 0}}
"""


def order(event, n=1, **others):
    return json.dumps({"id": event, "n": n, **others}).encode()


@pytest.fixture
def orders(tmp_path):
    """A function that delivers records, and gives the store."""
    (tmp_path / "orders.yaml").write_text(ORDERS)
    store = open_store(str(tmp_path / "orders.duckdb"))

    def send(payloads, **columns):
        deliver(store, payloads, str(tmp_path / "orders.yaml"), **columns)
        return store

    return send


def listed(page):
    return page.locator("tbody a.mono")


def filtered(page, **boxes):
    for label, text in boxes.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Filter").click()


def test_drift_reads_what_a_rule_holds_and_runs_name_their_files(orders, eventgate, tmp_path, page, browse):
    write_lines(tmp_path / "monday.jsonl", [order("A", -1, channel="web")])
    assert eventgate("run", "monday.jsonl", "--contract", "orders.yaml").status == 0
    visit = browse(open_store("orders.duckdb"))
    visit("/drift")
    expect(page.locator("h2")).to_have_text("channel info new column")
    visit("/runs")
    expect(page.locator("tbody")).to_contain_text("monday.jsonl")


def test_an_empty_page_names_the_limit_that_empties_it(orders, page, browse):
    store = orders([order("A", "x")], received_at=datetime(2020, 1, 1, tzinfo=UTC))
    visit = browse(store, since=datetime(2021, 1, 1, tzinfo=UTC))
    for path in ("/", "/rejections", "/rejections?search=A", "/drift"):
        visit(path)
        expect(page.locator(".empty strong").last).to_contain_text("received since 2021-01-01 00:00:00Z")


def test_after_back_the_boxes_show_the_filter_of_the_list(store, page, browse):
    browse(store)("/rejections")
    page.get_by_label("Reason").select_option("event-conflict")
    filtered(page, Search="conflict", Since="1h")
    expect(page.locator("h1")).to_contain_text("2 match: reason event-conflict · search conflict · since 20")
    page.go_back()
    expect(page.get_by_role("link", name="Discard all 5")).to_be_visible()
    assert [page.get_by_label(label).input_value() for label in ("Search", "Reason", "Since")] == ["", "", ""]


def test_a_conflict_shows_its_difference(orders, page, browse):
    items = [f"item {number} of a long list, with a long name" for number in range(20)]
    orders({"e1": order("E", items=[]), "e2": order("E", items=None)})
    orders({f"c{number:02}": order("C") for number in range(26)} | {"c99": order("C", 2)})
    orders({"l1": order("L", items=items), "l2": order("L", items=[*items[:18], "another", items[19]])})
    orders({"a1": order("A", email="ada@example.org")})
    store = orders({"a2": order("A", email="bo@example.org"), "a3": order("A", 3, email="ada@example.org")})
    erase(store, "email", ["ada@example.org"], approval=Approval("DPO-1", "asked", "dpo"))
    visit, differing = browse(store), page.locator(".differs td")
    visit("/record?id=e1")
    expect(differing).to_have_text(["[]", "\N{EN DASH}"])
    visit("/record?id=c00")
    expect(differing).to_have_text(["1", "2"])
    expect(page.locator(".compared thead")).to_contain_text("and 25 equal")
    visit("/record?id=l1")
    expect(differing).to_contain_text(["item 18 of", "another"], use_inner_text=True)
    visit("/record?id=a2")
    expect(page.locator("tr:has(th:text-is('email')) td")).to_have_text(["[masked]", "[erased]", "[erased]"])
    expect(differing).to_have_count(0)
    page.get_by_role("button", name="Show unmasked").click()
    follow(page, "Audit")
    expect(page.locator("tbody tr").first).to_contain_text("recordId a2, with the values of a1, a3")


def test_a_phone_shows_every_column_and_legible_labels(orders, page, browse):
    page.set_viewport_size({"width": 390, "height": 800})
    long_id = "9527164d2ae109cd0cde-00000000005"
    visit = browse(orders({long_id: order("A", -1), "b1": order("B"), "b2": order("B", 2)}))
    for path in ("/rejections", "/record?id=b1", "/discard?keep=b1", "/discard?all=1", "/runs", "/"):
        visit(path)
        beyond = """() => [...document.querySelectorAll("main :is(td, a, input, button, text)")]
            .filter(one => one.getBoundingClientRect().right > innerWidth).map(one => one.outerHTML)"""
        assert page.evaluate(beyond) == [], path
    assert page.locator(".chart text").first.bounding_box()["height"] >= 11


@pytest.mark.parametrize("other_host", ["127.0.0.1", "localhost"], ids=["same site", "another site"])
def test_the_printed_address_works_as_a_link_and_no_other_does(store, page, other_host):
    console, wiki = Console(store, "run-team"), Flask(__name__)
    with serving(create_app(console)) as port, serving(wiki) as other_port:
        root = f"http://127.0.0.1:{port}"
        links = f'<a href="{root}/?token={console.token}">printed</a> <a href="{root}/?token=guess">guessed</a>'
        wiki.get("/")(lambda: links)
        for link, heading in (("printed", "payments"), ("guessed", "Forbidden")):
            page.goto(f"http://{other_host}:{other_port}/")
            follow(page, link)
            expect(page.locator("h1")).to_contain_text(heading)
            assert console.token not in page.url


def test_a_whole_id_wins_and_any_id_is_looked_up(store, page, browse):
    long_id = "L" * 64
    deliver(store, {f"x{n}": payment(f"O-{n}", "bad") for n in (1, 10, 100, 20)} | {"x2": payment("O-2")})
    deliver(store, {f"{long_id}-1": b"?"})
    visit = browse(store)
    visit("/rejections?search=o-1")
    expect(listed(page)).to_have_text(["x1"])
    follow(page, "Discard all 1")
    expect(listed(page)).to_have_text(["x1"])
    follow(page, "Cancel")
    follow(page, "as a part of others")
    follow(page, "Discard all 3")
    expect(listed(page)).to_have_text(["x1", "x10", "x100"])
    visit("/rejections")
    filtered(page, Search=f"{long_id}…")
    expect(listed(page)).to_have_text([f"{long_id}…"])
    filtered(page, Search="O-2")
    follow(page, "Look it up")
    expect(page.locator("h1")).to_have_text("Record x2 accepted")
    visit("/record?id=O-")
    expect(listed(page)).to_have_count(5)


def test_time_boxes_take_what_people_type_and_explain_the_rest_beside_the_box(store, page, browse):
    deliver(store, {"old": b"?"}, received_at=datetime.now(UTC) - timedelta(days=3))
    browse(store)("/rejections")
    lately = datetime.now(UTC) - timedelta(hours=2)
    for text in (f"{lately:%Y-%m-%d %H:%M}", f"{lately:%H:%M}", "2H"):
        filtered(page, Since=text)
        expect(page.locator("h1")).to_contain_text("5 match: since 20")
    filtered(page, Since="soon")
    expect(page.locator("#since-mistake")).to_contain_text("Write an age such as 2h")
    expect(page.get_by_label("Since")).to_have_value("soon")
    expect(page.get_by_role("link", name="Discard all")).to_have_count(0)


def test_paging_warns_of_ticks(store, page, browse):
    deliver(store, [b"?"] * 50)
    browse(store)("/rejections")
    expect(page.get_by_text("Ticks do not carry over")).to_be_hidden()
    page.get_by_label("Tick r4").check()
    expect(page.get_by_text("Ticks do not carry over")).to_be_visible()
