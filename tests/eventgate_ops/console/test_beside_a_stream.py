"""The commands themselves, in processes of their own, on the emulators."""

import json
import signal
from urllib.parse import urljoin

from playwright.sync_api import expect

from eventgate.store import open_store
from tests.eventgate_ops.console.conftest import follow, send
from tests.streams import count, running, wait_until
from tests.support import payment


def test_the_pages_and_a_change_on_bigquery_with_max_bytes(bigquery, pubsub, page, eventgate):
    store, (topic, subscription) = open_store(f"bq://{bigquery.dataset()}"), pubsub.channel(ack_deadline_seconds=60)
    at = ("--store", store.address)
    assert eventgate("setup", *at).status == 0
    right, _ = pubsub.publish(topic, [payment("A", "30.00"), payment("A", "300.00")])
    with (
        running("eventgate_ops", "stream", *at, "--subscription", subscription, "--window", "1s") as stream,
        running("eventgate_ops", "console", *at, "--max-bytes", "1GB", "--json") as console,
    ):
        url = json.loads(b"".join(console.stdout.readline() for _ in range(3)))["url"]
        wait_until(lambda: count(store) == 2, stream)
        assert page.goto(url).ok
        for path in ("/runs", "/drift", "/rejections?search=A", f"/record?id={right}"):
            assert page.goto(urljoin(url, path)).ok, path
        follow(page, "Keep this value")
        expect(page.locator("#totals")).to_contain_text("+30.00")
        pubsub.publish(topic, [payment("B"), b"?"])
        send(page)
        expect(page.get_by_role("status")).to_contain_text("Applied as INC-1")
        follow(page, "Audit")
        expect(page.locator("tbody")).to_contain_text("1 accepted, 1 discarded")
        wait_until(lambda: count(store) == 4, stream)
        stream.send_signal(signal.SIGINT)
        assert stream.wait() == 0
    assert store.database.rows("SELECT events, cents FROM {totals}") == [{"events": 2, "cents": 3100}]
    assert eventgate("verify", *at, "--json").json["gaps"] == []
