"""For testing a pipeline that has the gate in it, offline."""

import itertools
from collections.abc import Mapping
from typing import Any

import apache_beam as beam
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.options.pipeline_options import PipelineOptions

from eventgate.formats.python_records import json_of, payload_of

__all__ = ["message", "pipeline"]

_ids = itertools.count(1)


def message(payload: Any, *, id: str | None = None, attributes: Mapping[str, str] | None = None) -> PubsubMessage:
    """A Pub/Sub message from bytes, text or a JSON value. Without `id` it gets a new one, higher than the last."""
    data = payload_of(payload)
    return PubsubMessage(json_of(payload) if data is None else data, dict(attributes or {}), id or f"m{next(_ids):09d}")


def pipeline(*, streaming: bool = False) -> beam.Pipeline:
    """A pipeline on a local runner that downloads nothing. A `streaming` one takes `TestStream`."""
    runner = "BundleBasedDirectRunner" if streaming else "FnApiRunner"
    return beam.Pipeline(runner, PipelineOptions([], streaming=streaming))
