"""`eventgate stream`."""

import signal
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from threading import Event

import click

from eventgate.judging.counts import Counts
from eventgate.loading import load_contract
from eventgate.support.run_ids import new_run_id
from eventgate_ops.cli import options
from eventgate_ops.cli.output import print_counts, print_json, say
from eventgate_ops.render.text import cell_text


@click.command()
@click.option("--subscription", required=True, metavar="projects/P/subscriptions/S", help="What to read.")
@options.store_option
@options.contract_option
@click.option("--window", type=options.DURATION, default="60s", show_default=True, help="Records judged together.")
@click.option(
    "--max-messages",
    type=click.IntRange(1, 1_000_000),
    default=50_000,
    show_default=True,
    help="Hold no more than this many, or 128 MiB. A full window closes early.",
)
@click.option("--until-idle", type=options.DURATION, help="Stop once no message has come for this long.")
@click.option("--memory", type=options.DURATION, help="On BigQuery, judge against only this much of the past.")
@click.option(
    "--metrics-port", metavar="[HOST:]PORT", help="Serve Prometheus metrics, on loopback unless a host is given."
)
@options.max_bytes_option
@options.json_option
def stream(
    subscription: str,
    store: str | None,
    contract: str | None,
    window: timedelta,
    max_messages: int,
    until_idle: timedelta | None,
    memory: timedelta | None,
    metrics_port: str | None,
    max_bytes: int | None,
    as_json: bool,
) -> None:
    """Gate a Pub/Sub subscription on this machine. Ctrl-C commits the open window and stops.

    \b
    Example:
      eventgate stream --subscription projects/my-project/subscriptions/payments-gate --window 10s
    """
    stop = Event()
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        from eventgate_ops.ingest.stream import Stream
        from eventgate_ops.ingest.stream_contract import StreamContract
        from eventgate_ops.ingest.stream_metrics import StreamMetrics

        given = load_contract(contract) if contract else None
        opened = options.named_store(store, given, max_bytes)
        judge_by = StreamContract(given, opened.catalog())
        gate = Stream(judge_by, opened, subscription, new_run_id("stream"), window, max_messages, until_idle, memory)
        metrics = StreamMetrics(judge_by.latest.name)

        def on_window(counts: Counts) -> None:
            metrics.count_window(counts)
            _print_window(counts)

        with nullcontext() if metrics_port is None else metrics.served_at(metrics_port):
            gate.prepare()
            if cost := gate.daily_cost():
                say(cost, color="yellow", err=True)
            say(f"Gating {subscription} into {opened.address} as {gate.run_id}. Ctrl-C stops.", err=True)
            total = gate.run(stop, on_window, metrics.count_failure)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    summary = {"runId": gate.run_id, **total.summary(), "durablyStored": True, "store": opened.address}
    if as_json:
        print_json(summary)
    else:
        print_counts(summary)


def _print_window(counts: Counts) -> None:
    numbers = ", ".join(f"{count:,} {name}" for name, count in counts.numbers().items() if count)
    say(f"{cell_text(datetime.now(UTC))}  {numbers}", err=True)
