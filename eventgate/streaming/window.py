"""One window of `eventgate stream`: judged against the whole store, and committed whole."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from eventgate.checking.checks import check
from eventgate.checking.rules.lookups import refresh_lookups
from eventgate.contract import Contract
from eventgate.judging.counts import Counts
from eventgate.judging.redeliveries import possible_ids, without_redeliveries
from eventgate.judging.rows import as_stored, rows_of
from eventgate.judging.second_look import Precedents, contested_events
from eventgate.judging.verdicts import Verdicts, judge
from eventgate.store import Catalog, Rows, Store


def commit_window(
    store: Store,
    contract_for: Callable[[Catalog], Contract],
    delivered: pa.Table,
    run_id: str,
    start: datetime,
    memory: timedelta | None = None,
) -> Counts:
    """Safe to repeat after a failure. `contract_for` gives a version that the store has: a window never stores one.

    With a `memory`, records received longer than that before the window's first are not looked at.
    """
    since = None if memory is None else pc.min(delivered["received_at"]).as_py() - memory

    def attempt(catalog: Catalog) -> Counts:
        judge_by = contract_for(catalog)
        catalog.refuse_other_protection(judge_by)
        refresh_lookups(judge_by)
        with store.connected():
            stored = store.history.publish_times(possible_ids(delivered), since)
            if len(stored) and (earlier := store.history.window_counts(run_id, start)):
                return earlier
            fresh, redelivered = without_redeliveries(delivered, stored)
            verdicts = _judged(store, catalog, judge_by, fresh, since)
        judged = rows_of(judge_by, verdicts, run_id)
        counts = replace(judged.counts, received=len(delivered), redelivered=redelivered).checked()
        names = catalog.stored_as(judge_by)
        rows: dict[str, Rows] = {name: as_stored(name, table, names) for name, table in judged.rows.items()}
        store.commit(catalog, rows | {"metrics": [counts.metrics_row(run_id, start, datetime.now(UTC))]})
        return counts

    return store.transact(attempt)


def _judged(store: Store, catalog: Catalog, contract: Contract, records: pa.Table, since: datetime | None) -> Verdicts:
    checked = check(contract, records)
    history = pa.concat_tables(store.history.of_events(checked.select(["event_id"]), since))
    if catalog.has_other_version(contract) and len(contested := contested_events(checked, history)):
        rows = pa.concat_tables(store.history.accepted_rows(catalog, contested, since=since))
        checked = Precedents(rows, catalog.by_number).applied_to(contract, checked)
    return judge(contract, checked, history)
