"""Sends a feed to a topic or a file, and gives its counts."""

from datetime import UTC, datetime, timedelta
from typing import BinaryIO

from eventgate.contract import Contract
from eventgate.formats.files.envelopes import envelope_line
from eventgate.formats.payloads.binary.decoders import ENCODING, REVISION
from eventgate.judging.counts import Counts
from eventgate.support.errors import InvalidInput
from eventgate_ops.synthetic.feed import Feed
from eventgate_ops.synthetic.wire import wire_of, wire_to

_FIRST_PUBLISHED = datetime(2026, 1, 4, tzinfo=UTC)
"""Fixed, so that one seed gives one file."""


def publish_feed(contract: Contract, records: int, seed: int, topic: str) -> Counts:
    from eventgate.cloud.pubsub import publish

    def own(attributes: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in attributes.items() if name not in (ENCODING, REVISION)}

    feed = Feed(contract, records, seed, wire_to(topic, contract) if contract.spec.payload else None)
    publish(topic, ((payload, own(attributes)) for payload, attributes in feed))
    return feed.counts


def write_feed(contract: Contract, records: int, seed: int, file: BinaryIO, *, envelope: bool) -> Counts:
    if not envelope and any(field.spec.attribute and field.spec.required for field in contract.fields):
        raise InvalidInput("this contract needs Pub/Sub attributes; use --topic or --envelope pubsub")
    feed = Feed(contract, records, seed, wire_of(contract) if envelope and contract.spec.payload else None)
    for number, (payload, attributes) in enumerate(feed):
        if envelope:
            published = _FIRST_PUBLISHED + timedelta(milliseconds=number)
            payload = envelope_line(f"{seed}{number:09d}", payload, attributes, published)
        file.write(payload + b"\n")
    file.flush()
    return feed.counts
