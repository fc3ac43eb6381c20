"""Checks a deployment. What cannot be checked is reported as unknown, never as fine."""

import re
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from google.cloud import pubsub_v1

from eventgate.checking.rules.lookups import load_lookups
from eventgate.cloud.clients import failures_of
from eventgate.cloud.pubsub import full_name, publish
from eventgate.contract import Contract
from eventgate.store import Scope, Store
from eventgate.support import native
from eventgate.support.errors import RunFailed
from eventgate_ops.inspection.findings import Finding
from eventgate_ops.inspection.topic_schema import examine_schema

_RETENTION = timedelta(days=7)
_SERVICE_AGENT = re.compile(r"serviceAccount:service-[0-9]+@gcp-sa-pubsub\.iam\.gserviceaccount\.com")
_CALL = {"timeout": 20, "retry": None}


def _finding(check: str, problem: object, fix: str, fine: str) -> Finding:
    return Finding(check, "attention", fix) if problem else Finding(check, "ok", fine)


def examine(
    store: Store, contract: Contract, subscription: str | None, probe_wait: timedelta | None
) -> Iterator[Finding]:
    yield from _store(store, contract)
    yield Finding("reader", "ok", native.description())  # either one gives the same results
    if not subscription:
        yield Finding("subscription", "unknown", "not checked; give --subscription")
        return
    full_name(subscription, "subscriptions")
    try:
        with failures_of(f"reading {subscription}"), pubsub_v1.SubscriberClient() as client:
            settings = client.get_subscription(subscription=subscription, **_CALL)
            yield from _subscription(settings)
            yield from _dead_letters(client, settings)
    except RunFailed as error:
        missing = error.status == 404
        yield Finding(
            "subscription",
            "attention" if missing else "unknown",
            "does not exist; create it" if missing else str(error),
        )
        if probe_wait:
            yield Finding("probe", "unknown", "not sent, since the subscription's topic is not known")
        return
    yield from examine_schema(settings.topic, contract)
    if probe_wait:
        yield _probe(store, settings.topic, probe_wait)


def _store(store: Store, contract: Contract) -> Iterator[Finding]:
    try:
        found = store.schema.mismatches(contract)
        yield from (Finding("tables", "attention", problem) for problem in found)
        if not found:
            yield Finding("tables", "ok", f"match {contract.name} version {contract.version}")
    except RunFailed as error:
        yield Finding("tables", "unknown", str(error))
    if contract.spec.lookups:
        try:
            yield Finding("lookups", "ok", f"{len(load_lookups(contract))} can be read from here")
        except RunFailed as error:
            yield Finding("lookups", "attention", str(error))


def _subscription(settings: Any) -> Iterator[Finding]:
    exported = (
        settings.push_config.push_endpoint or settings.bigquery_config.table or settings.cloud_storage_config.bucket
    )
    unusable = exported or settings.detached or settings.topic == "_deleted-topic_"
    yield _finding(
        "subscription", unusable, "cannot be pulled from a topic; create a pull subscription", f"pulls {settings.topic}"
    )
    yield _finding(
        "filter",
        settings.filter,
        f"what `{settings.filter}` leaves out is acknowledged and is in no count; use a subscription without a filter",
        "none, so every message is counted",
    )
    yield _finding(
        "ordering",
        settings.enable_message_ordering,
        "ordering slows Dataflow and changes no verdict; use a subscription without it",
        "off",
    )
    yield _finding(
        "exactly-once",
        settings.enable_exactly_once_delivery,
        "slows Dataflow, and the gate already counts redeliveries; turn it off",
        "off",
    )
    own = settings.message_retention_duration if settings.retain_acked_messages else None
    kept = max(own or timedelta(), settings.topic_message_retention_duration or timedelta())
    yield _finding(
        "retention",
        kept < _RETENTION,
        "too short for a seek to recover a week; set --retain-acked-messages --message-retention-duration=7d",
        f"acknowledged messages are kept for {kept.days} days",
    )


def _dead_letters(client: Any, settings: Any) -> Iterator[Finding]:
    topic = settings.dead_letter_policy.dead_letter_topic
    fix = f"what is forwarded to {topic} is in no count, and Google advises against it with Dataflow; remove the policy"
    yield _finding("dead-letter policy", topic, fix, "none; bad records go to the rejections table")
    if not topic:
        return
    publisher = pubsub_v1.PublisherClient()
    try:
        with failures_of(f"listing the subscriptions of {topic}"):
            readers = list(publisher.list_topic_subscriptions(topic=topic, **_CALL))
        yield _finding(
            "dead-letter consumer",
            not readers,
            f"{topic} has no subscription, so forwarded messages are lost; add one",
            ", ".join(readers),
        )
    except RunFailed as error:
        yield Finding("dead-letter consumer", "attention" if error.status == 404 else "unknown", str(error))
    for owner, resource, role in ((publisher, topic, "publisher"), (client, settings.name, "subscriber")):
        yield _agent_may(owner, resource, f"roles/pubsub.{role}")


def _agent_may(client: Any, resource: str, role: str) -> Finding:
    check = "dead-letter permission"
    try:
        with failures_of(f"reading the access policy of {resource}"):
            policy = client.get_iam_policy({"resource": resource}, **_CALL)
    except RunFailed as error:
        return Finding(check, "unknown", str(error))
    if any(
        _SERVICE_AGENT.fullmatch(member)
        for binding in policy.bindings
        if binding.role == role
        for member in binding.members
    ):
        return Finding(check, "ok", f"Pub/Sub's service agent has {role} on {resource}")
    return Finding(
        check, "attention", f"grant Pub/Sub's service agent {role} on {resource}, unless it has it on the project"
    )


def _probe(store: Store, topic: str, wait: timedelta) -> Finding:
    mark, sent = uuid.uuid4().hex, datetime.now(UTC)
    payload = f"eventgate doctor probe {mark}: invalid on purpose".encode()
    recent = Scope(since=sent - timedelta(hours=1))
    store.catalog().secret()  # before anything is published
    try:
        (record_id,) = publish(topic, [(payload, {"eventgate_probe": mark})])
        while True:
            catalog = store.catalog()
            if catalog.exists and (kept := store.evidence.payload(record_id, recent, catalog.secret())):
                done = f"its evidence came back whole; close it with `eventgate discard --record {record_id}`"
                return _finding("probe", kept.payload != payload, f"record {record_id} holds other bytes", done)
            if datetime.now(UTC) > sent + wait:
                return Finding(
                    "probe",
                    "attention",
                    f"message {record_id} has not arrived; check that the job runs, or raise --wait",
                )
            time.sleep(min(5, wait.total_seconds() / 30))
    except RunFailed as error:
        refused = "; a topic with a schema refuses the probe, which is invalid on purpose" * (error.status == 400)
        return Finding("probe", "unknown", f"{error}{refused}")
