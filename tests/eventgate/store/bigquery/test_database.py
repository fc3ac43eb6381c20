"""What happens when BigQuery refuses or fails. The tests share one store, since the emulator is slow to make one."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pytest
from google.api_core.exceptions import BadRequest, Forbidden, ServiceUnavailable
from google.cloud.bigquery import Client, ConnectionProperty, QueryJob, QueryJobConfig
from requests import ConnectionError as Disconnected

from eventgate import InvalidInput, RunFailed, load_contract
from eventgate.store import HeadMoved, Statement, open_store
from eventgate.store.bigquery import database

SEND = Client.query_and_wait
CONCURRENT = BadRequest("Transaction is aborted due to concurrent update against table store_head")


@pytest.fixture(scope="module")
def store(bigquery):
    store = open_store(f"bq://{bigquery.dataset()}")
    with patch.object(database.BigQueryDatabase, "_define_views"):  # slow, and no test here reads one
        store.setup(load_contract("payments"))
    return store


@contextmanager
def first_commit_fails(error, *, applied=False, meanwhile=lambda: None):
    """Gives the waits between attempts."""
    failures = [error]

    def send(client, sql, **options):
        if "COMMIT TRANSACTION" not in sql or not failures:
            return SEND(client, sql, **options)
        failure = failures.pop()
        if applied:
            SEND(client, sql, **options)
        meanwhile()
        raise failure

    with patch.object(Client, "query_and_wait", send), patch.object(database, "time") as time:
        yield time.sleep.call_args_list


def commit(store, action):
    """Inserts by a statement, since staging rows takes the emulator much longer."""
    insert = Statement(f"INSERT INTO {{audit}} (action) VALUES ('{action}')")
    return store.commit(store.catalog(), {}, statements=[insert])


def written(store, action):
    return store.database.count("SELECT COUNT(*) AS n FROM {audit} WHERE action = @action", {"action": action})


@pytest.mark.parametrize("error", [ServiceUnavailable("no reply"), Disconnected("reset")], ids=["503", "reset"])
def test_a_commit_whose_reply_is_lost_counts_once(store, error):
    with first_commit_fails(error, applied=True):
        time = commit(store, str(error))
    assert (written(store, str(error)), time) == (1, store.catalog().committed_at)


def test_a_lost_reply_is_not_taken_for_a_lost_race_when_another_commit_follows(store):
    with (
        first_commit_fails(ServiceUnavailable("no reply"), applied=True, meanwhile=lambda: commit(store, "next")),
        pytest.raises(RunFailed, match="no reply"),
    ):
        commit(store, "overtaken")
    assert written(store, "overtaken") == 1


def test_a_commit_that_meets_an_open_transaction_waits_and_tries_again(store):
    with first_commit_fails(CONCURRENT) as waits:
        commit(store, "waited")
    assert (written(store, "waited"), len(waits)) == (1, 1)


def test_a_transaction_that_is_really_open_is_waited_for(store):
    client = store.database.client
    begin = f"BEGIN TRANSACTION; UPDATE {store.database.relation('store_head')} SET head = head + 1 WHERE TRUE"
    (other := client.query(begin, QueryJobConfig(create_session=True))).result()
    same = QueryJobConfig(connection_properties=[ConnectionProperty("session_id", other.session_info.session_id)])
    with ExitStack() as transaction, patch.object(database, "time") as time:
        transaction.callback(lambda: client.query("ROLLBACK TRANSACTION", same).result())
        time.sleep.side_effect = lambda _: transaction.close()
        commit(store, "met")
    assert (written(store, "met"), time.sleep.call_count) == (1, 1)


def test_a_commit_that_loses_to_others_writes_nothing(store):
    with (
        first_commit_fails(CONCURRENT, meanwhile=lambda: [commit(store, "won") for _ in range(2)]),
        pytest.raises(HeadMoved),
    ):
        commit(store, "lost")
    assert written(store, "lost") == 0


def test_any_other_failure_is_reported_and_not_tried_again(store):
    with first_commit_fails(Forbidden("quota")), pytest.raises(RunFailed, match="quota") as failed:
        commit(store, "refused")
    assert (failed.value.status, written(store, "refused")) == (403, 0)


@pytest.fixture
def caps_sent(store):
    """Each dry run says 1,000 bytes. Gives the cap that went with each query that ran."""
    with (
        patch.object(QueryJob, "total_bytes_processed", 1000),
        patch.object(Client, "query_and_wait", autospec=True, side_effect=SEND) as send,
    ):
        yield lambda: [call.kwargs["job_config"].maximum_bytes_billed for call in send.call_args_list]


@pytest.mark.parametrize("fetch", ["rows", "arrow"])
def test_a_query_over_the_cap_is_not_run(store, caps_sent, fetch):
    with pytest.raises(InvalidInput, match="would read 1,000 bytes; raise --max-bytes"):
        getattr(open_store(store.address, max_bytes=999).database, fetch)("SELECT action FROM {audit}")
    assert caps_sent() == []


def test_a_command_over_the_cap_exits_2(eventgate, store, caps_sent):
    outcome = eventgate("status", "--store", store.address, "--max-bytes", "0")
    assert (outcome.status, caps_sent()) == (2, []) and "raise --max-bytes" in outcome.err


def test_within_the_cap_bigquery_is_given_it_too_since_a_commit_has_no_estimate(store, caps_sent):
    capped = open_store(store.address, max_bytes=1000)
    commit(capped, "capped")
    assert written(capped, "capped") == 1
    assert set(caps_sent()) == {1000}
