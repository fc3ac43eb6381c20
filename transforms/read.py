"""Pub/Sub as a source."""

import apache_beam as beam
from apache_beam.io.gcp.pubsub import ReadFromPubSub


class ReadMessages(ReadFromPubSub):
    """Reads a subscription for `Parse(serialized=True)`.

    It leaves each message as the protobuf that Dataflow delivers, since Beam's own decoding costs more than the whole
    gate. `id_label` stays unset, because it drops duplicates before they are counted, and so does
    `timestamp_attribute`: windows follow the publish time.
    """

    def __init__(self, subscription: str) -> None:
        super().__init__(subscription=subscription, with_attributes=True)

    def expand_continued(self, pcoll: beam.PCollection) -> beam.PCollection:
        return pcoll
