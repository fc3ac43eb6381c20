"""`stream --metrics-port`, as Prometheus's own parser reads it."""

import socket
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from eventgate import RunFailed
from eventgate.streaming.window import commit_window
from eventgate_ops.ingest import stream
from tests.emulators import free_port
from tests.streams import running, wait_until
from tests.support import ROOT, payment


def scraped(port):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
        samples = (sample for family in families for sample in family.samples if not sample.name.endswith("_created"))
        return {(one.name, *map(one.labels.get, sorted(one.labels))): one.value for one in samples}
    return {}


def test_the_counts_are_served_on_loopback(pubsub, tmp_path):
    (topic, subscription), port = pubsub.channel(), free_port()
    pubsub.publish(topic, [payment("A"), payment("A"), payment("B", "x"), payment("C", "x", "GBP")])
    options = ("--store", tmp_path / "s.duckdb", "--window", "1h", "--max-messages", 4, "--metrics-port", port)
    with running("eventgate_ops", "stream", "--subscription", subscription, *options) as process:
        wait_until(lambda: scraped(port).get(("eventgate_windows_total", "payments")), process)
        listening = [one.laddr for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
        found = {key: value for key, value in scraped(port).items() if key[0].startswith("eventgate_")}
    assert listening == [("127.0.0.1", port)]
    assert all(f"`{name}`" in (ROOT / "docs/monitoring.md").read_text() for name, *_ in found)
    assert found.pop(("eventgate_last_commit_timestamp_seconds", "payments")) > 0
    assert found == {
        ("eventgate_received_total", "payments"): 4,
        ("eventgate_records_total", "payments", "accepted"): 1,
        ("eventgate_records_total", "payments", "duplicate"): 1,
        ("eventgate_records_total", "payments", "rejected"): 2,
        ("eventgate_records_total", "payments", "redelivered"): 0,
        ("eventgate_reasons_total", "payments", "amount-format"): 2,
        ("eventgate_reasons_total", "payments", "currency"): 1,
        ("eventgate_windows_total", "payments"): 1,
        ("eventgate_commit_failures_total", "payments"): 0,
    }


@pytest.mark.parametrize("address", ["0", "70000", "http", "", "127.0.0.1:{taken}"])
def test_a_port_that_cannot_be_used_stops_it_before_a_store_is_made(eventgate, tmp_path, address):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        given = address.format(taken=taken.getsockname()[1])
        outcome = eventgate("stream", "--subscription", "projects/p/subscriptions/s", "--metrics-port", given)
    assert outcome.status == 2 and "--metrics-port" in outcome.err and not list(tmp_path.glob("*.duckdb"))


def test_a_commit_that_is_tried_again_is_counted(pubsub, eventgate, monkeypatch):
    (topic, subscription), port, seen = pubsub.channel(), free_port(), []
    pubsub.publish(topic, [payment("A")])

    def failing_once(*arguments):
        seen.append(scraped(port)["eventgate_commit_failures_total", "payments"])
        if len(seen) == 1:
            raise RunFailed("the store is away")
        return commit_window(*arguments)

    monkeypatch.setattr(stream, "commit_window", failing_once)
    options = ("--max-messages", 1, "--until-idle", "3s", "--metrics-port", f"127.0.0.1:{port}")
    assert eventgate("stream", "--subscription", subscription, *options).status == 0
    assert seen == [0, 1] and not scraped(port)
