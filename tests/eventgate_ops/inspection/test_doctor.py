from types import SimpleNamespace

from google.iam.v1.policy_pb2 import Binding, Policy

from eventgate_ops.inspection import doctor
from tests.streams import running

WEEK = {"retain_acked_messages": True, "message_retention_duration": {"seconds": 7 * 86400}}


def results(outcome):
    return {row["check"]: row["result"] for row in outcome.json["checks"]}


def test_a_sound_deployment_passes_and_the_probe_comes_back(pubsub, eventgate):
    _, subscription = pubsub.channel(**WEEK)
    eventgate("setup")
    command = ("doctor", "--subscription", subscription, "--probe", "--json")
    assert results(eventgate(*command, "--wait", "1s"))["probe"] == "attention"
    with running("eventgate_ops", "stream", "--subscription", subscription, "--window", "1s"):
        outcome = eventgate(*command, "--wait", "60s")
    assert (outcome.status, set(results(outcome).values())) == (0, {"ok"})


def test_each_trap_is_named(pubsub, eventgate):
    from google.cloud import pubsub_v1

    unread = pubsub_v1.PublisherClient().create_topic(name="projects/test-project/topics/unread").name
    policy = {"dead_letter_topic": unread, "max_delivery_attempts": 5}
    _, subscription = pubsub.channel(
        filter='attributes.kind = "a"', enable_message_ordering=True, dead_letter_policy=policy
    )
    outcome = eventgate("doctor", "--subscription", subscription, "--json")
    assert outcome.status == 1
    assert results(outcome) == {
        "schema": "ok",
        "reader": "ok",
        "subscription": "ok",
        "exactly-once": "ok",
        "dead-letter permission": "unknown",
    } | dict.fromkeys(
        ("tables", "filter", "ordering", "retention", "dead-letter policy", "dead-letter consumer"), "attention"
    )
    missing = eventgate("doctor", "--subscription", "projects/test-project/subscriptions/none", "--json")
    assert results(missing)["subscription"] == "attention"


def test_the_service_agents_permission():
    agent = "serviceAccount:service-1@gcp-sa-pubsub.iam.gserviceaccount.com"
    policy = Policy(bindings=[Binding(role="roles/pubsub.publisher", members=[agent])])
    client = SimpleNamespace(get_iam_policy=lambda *_, **__: policy)
    assert [doctor._agent_may(client, "t", f"roles/pubsub.{role}").result for role in ("publisher", "subscriber")] == [
        "ok",
        "attention",
    ]


def test_a_table_that_was_altered_by_hand_is_found(eventgate):
    import duckdb

    eventgate("setup")
    assert results(eventgate("doctor", "--json")) == {"reader": "ok", "tables": "ok", "subscription": "unknown"}
    with duckdb.connect("payments.duckdb") as connection:
        connection.execute("ALTER TABLE accepted ALTER cents TYPE DOUBLE; DROP VIEW totals")
    details = [row["detail"] for row in eventgate("doctor", "--json").json["checks"]]
    assert "accepted.cents is DOUBLE" in details[0] and "totals is missing" in details[1]
