import html
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from eventgate import load_contract
from eventgate.judging.counts import Counts
from eventgate.store import Scope, open_store
from eventgate.store.run_records import Run
from eventgate.support.errors import RunFailed
from eventgate_ops.console.chart import chart_of
from eventgate_ops.inspection.traffic import over_time
from eventgate_ops.runs.queue import RunQueue
from tests.eventgate_ops.conftest import PEOPLE, person
from tests.eventgate_ops.console.conftest import OWN, PAGES, apply, figures, listed, signed_in, with_drill
from tests.support import deliver, payment, states


def test_every_page_and_a_replay_work_on_both_stores(address):
    store = with_drill(address)
    client, recent = signed_in(store), signed_in(store, since=datetime.now(UTC) - timedelta(days=1))
    pages = {path: (recent if path == "/" else client).get(path) for path in PAGES}
    assert [page.status_code for page in pages.values()] == [200] * len(PAGES)
    assert figures(pages["/"]) == {"received": "8", "accepted": "2", "duplicates": "1", "rejected": "5"}
    assert "8 received, 2 accepted, 1 duplicates, 5 rejected" in pages["/"].text
    assert listed(pages["/rejections"]) == ["r4", "r5", "r6", "r7", "r8"]
    assert re.findall(r'class="differs">\s*<th scope="row">(\w+)', pages["/record?id=r4"].text) == ["amount"]
    assert "Applied as INC-1" in apply(client, client.get("/replay?all=1&superseded=1")).text
    assert [states(store)[record] for record in ("r6", "r7")] == ["discarded", "accepted"]


def test_filters_search_and_paging(store):
    client = signed_in(store)
    assert listed(client.get("/rejections?search=RESENT&reason=&owner=&since=")) == ["r6", "r7"]
    assert listed(client.get("/rejections?reason=event-conflict&since=1h")) == ["r4", "r5"]
    assert listed(client.get("/rejections?until=1h")) == listed(client.get("/rejections?search=' OR 1=1 --")) == []
    deliver(store, [payment(f"e{number}", "bad") for number in range(60)])
    first, second = (listed(client.get(f"/rejections?page={page}")) for page in (1, 2))
    assert (len(first), len({*first, *second})) == (50, 65)


def test_since_bounds_what_is_shown_and_what_all_means(store):
    deliver(store, {"old": payment("old", "bad")}, received_at=datetime.now(UTC) - timedelta(days=3))
    client = signed_in(store, since=datetime.now(UTC) - timedelta(days=1))
    assert "old" not in listed(client.get("/rejections?since=7d"))
    assert figures(apply(client, client.get("/discard?all=1")))["discarded"] == "5"
    assert states(store)["old"] == "rejected"


@pytest.mark.parametrize("path", ["/record?id=none", "/discard?since=soon", "/discard", "/discard?record="])
def test_bad_input_gets_a_message(store, path):
    response = signed_in(store).get(path)
    assert response.status_code == 400 and "That cannot be done" in response.text


def test_apply_is_refused_once_the_set_has_changed(store):
    client = signed_in(store)
    preview = client.get("/discard?reason=event-conflict")
    deliver(store, [payment("conflict-1", "3.00")])
    refused = apply(client, preview)
    assert refused.status_code == 409 and "has changed since that preview" in refused.text
    assert store.audit.entries() == []
    assert figures(apply(client, refused))["discarded"] == "2"
    assert "Already applied as INC-1" in apply(client, refused).text
    assert [entry["actor"] for entry in store.audit.entries()] == ["run-team"]


def test_later_rejections_neither_join_a_preview_nor_stop_it(store):
    client = signed_in(store)
    preview = client.get("/discard?all=1")
    deliver(store, {"later": b"more garbage"})
    assert "Applied as INC-1" in apply(client, preview).text
    assert listed(client.get("/rejections")) == ["later"]


def test_a_withdrawn_value_leaves_the_balance_and_is_no_longer_disputed(store):
    deliver(store, [payment("valid-1", "9.00"), payment("duplicate-1", "9.00")])
    client = signed_in(store)
    assert "2 disputed" in client.get("/").text
    apply(client, client.get("/discard?record=r2"))
    overview = client.get("/")
    assert figures(overview) == {
        "received": "10",
        "accepted": "1",
        "duplicates": "0",
        "rejected": "7",
        "discarded": "2",
    }
    assert "1 disputed" in overview.text


@pytest.mark.parametrize("missing", ["digest", "reference", "note"])
def test_apply_needs_its_whole_form(store, missing):
    client = signed_in(store)
    assert apply(client, client.get("/discard?all=1"), **{missing: " "}).status_code == 409
    assert "discarded" not in states(store).values()


def test_sensitive_values_are_masked_until_an_audited_view(tmp_path):
    (tmp_path / "people.yaml").write_text(PEOPLE)
    store = open_store(str(tmp_path / "people.duckdb"))
    deliver(store, {"r4": person("p", amount="bad")}, str(tmp_path / "people.yaml"))
    client = signed_in(store)
    for path in (*PAGES, "/replay?all=1", "/discard?all=1"):
        response = client.get(path)
        assert response.status_code == 200 and "ada@example.org" not in response.text
    assert store.audit.entries() == []
    assert "ada@example.org" in client.post("/record?id=r4", headers=OWN).text
    assert [(entry["action"], entry["actor"]) for entry in store.audit.entries()] == [("view-evidence", "run-team")]


def test_hostile_text_stays_text_on_every_page(tmp_path):
    hostile = '"><img src=x>{{7*7}}\u202e\x1b'
    (tmp_path / "people.yaml").write_text(PEOPLE.replace(", sensitive: true", "").replace("keep\n", "reject\n"))
    store = open_store(str(tmp_path / "people.duckdb"))
    payloads = {"r4": person(hostile, **{hostile: 1}), "r5": hostile.encode() + b"\xff", "r6": b"x"}
    deliver(store, payloads, str(tmp_path / "people.yaml"))
    client = signed_in(store)
    shown = [
        apply(client, client.get("/discard?record=r6"), reference=hostile, note=hostile),
        *map(client.get, ("/rejections", "/record?id=r4", "/drift", "/audit", "/replay?all=1", "/discard?all=1")),
        client.post("/record?id=r5", headers=OWN),
        client.get("/record", query_string={"id": hostile}, follow_redirects=True),
        client.get("/record", query_string={"id": f"{hostile}?"}),
    ]
    for response in shown:
        assert "<img" not in response.text and "\u202e" not in response.text, response.request.path
        assert '"><img src=x>{{7*7}}\\u202e\\x1b' in html.unescape(response.text), response.request.path
    echoed = dict.fromkeys(("search", "reason", "owner", "event"), hostile)
    assert "<img" not in client.get("/rejections", query_string=echoed).text


def test_a_failed_run_is_shown_even_when_the_store_is_down(store):
    def fail():
        raise RunFailed("access denied to the lookup")

    client = signed_in(store)
    with pytest.raises(RunFailed):
        RunQueue(store).first_attempt(Run("run-1", "gate", {}), fail)
    assert "Failed runs" in client.get("/").text
    assert "eventgate runs requeue run-1" in client.get("/runs").text
    Path(store.address).write_bytes(b"broken" * 1000)
    with pytest.raises(RunFailed):
        RunQueue(store).first_attempt(Run("run-2", "gate", {}), fail)
    assert client.get("/").status_code == 503
    assert "eventgate runs requeue run-2" in client.get("/runs").text


def test_an_empty_store_has_pages(tmp_path):
    store = open_store(str(tmp_path / "empty.duckdb"))
    store.setup(load_contract("payments"))
    client = signed_in(store)
    assert "Nothing arrived" in client.get("/").text
    assert {client.get(path).status_code for path in PAGES if "record" not in path} == {200}


def test_the_balance_holds_while_windows_are_committed(store):
    client = signed_in(store)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [deliver(store, [payment(f"e{number}"), b"bad"]) for number in range(5)])
        while not writing.done():
            assert "The counts balance" in client.get("/").text
        writing.result()
    assert figures(client.get("/"))["received"] == "18"


@pytest.mark.parametrize("age", [timedelta(minutes=9), timedelta(hours=20), timedelta(days=40), timedelta(days=4000)])
def test_the_chart_counts_each_window_once_at_its_latest_revision(store, age):
    start = datetime.now(UTC) - age
    rows = [Counts(n, n).metrics_row("job", start, start, revision) for revision, n in ((2, 130), (1, 100))]
    store.commit(store.catalog(), {"metrics": rows})
    chart = chart_of(over_time(store, Scope()))
    assert [bar.counts["received"] for bar in chart.bars] == [130, 8]
    assert all(0 <= bar.x < chart.width and bar.parts[-1][1] >= 0 for bar in chart.bars)
    assert [bar.counts["received"] for bar in chart_of(over_time(store, Scope(), age / 2)).bars] == [8]
