"""The schema that Pub/Sub holds a topic's messages to."""

from typing import NamedTuple

from google.cloud import pubsub_v1
from google.pubsub_v1 import Schema, SchemaView

from eventgate.cloud.clients import failures_of
from eventgate.cloud.pubsub import full_name

_CALL = {"timeout": 20, "retry": None}
_FORMATS = {Schema.Type.AVRO: "avro", Schema.Type.PROTOCOL_BUFFER: "protobuf"}


class TopicSchema(NamedTuple):
    name: str
    encoding: str
    first_revision: str
    last_revision: str
    """Each is empty if the topic sets no such bound."""


class Revision(NamedTuple):
    id: str
    format: str | None
    definition: str


def schema_of(topic: str) -> TopicSchema | None:
    with failures_of(f"reading {full_name(topic, 'topics')}"):
        found = pubsub_v1.PublisherClient().get_topic(topic=topic, **_CALL).schema_settings
    if not found.schema:
        return None
    return TopicSchema(found.schema, found.encoding.name, found.first_revision_id, found.last_revision_id)


def allowed_revisions(schema: TopicSchema) -> list[Revision]:
    """Those that the topic takes, oldest first."""
    with failures_of(f"reading {schema.name}"), pubsub_v1.SchemaServiceClient() as client:
        listed = client.list_schema_revisions({"name": schema.name, "view": SchemaView.FULL}, **_CALL)
        found = sorted(listed, key=lambda one: one.revision_create_time.timestamp())
    ids = [one.revision_id for one in found]
    first = ids.index(schema.first_revision) if schema.first_revision in ids else 0
    last = ids.index(schema.last_revision) if schema.last_revision in ids else len(ids)
    return [Revision(one.revision_id, _FORMATS.get(one.type_), one.definition) for one in found[first : last + 1]]
