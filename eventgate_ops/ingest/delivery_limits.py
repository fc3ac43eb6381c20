"""`--max-rejected` and `--min-records`. A retry of a delivery gets the answer that the delivery got."""

from collections import Counter
from typing import TYPE_CHECKING

from eventgate.support.record_limits import RecordLimit

if TYPE_CHECKING:
    from eventgate.batch.job import RunOutcome
    from eventgate.store import Store


def too_many_rejected(limit: RecordLimit, store: "Store", outcome: "RunOutcome") -> str | None:
    """In words. A share is taken of each run's files apart, so that good old ones do not hide a bad delivery."""
    received, rejected = Counter({"": outcome.counts.received}), Counter({"": outcome.counts.rejected})
    earlier = outcome.repeated_loads | outcome.continued_loads
    for load, found in store.loads.records(earlier).items() if earlier else ():
        run = found.run_id if limit.is_share and load not in outcome.continued_loads else ""
        received[run] += found.records
        rejected[run] += found.still_open
    for run, count in rejected.items():
        if not limit.allows(count, of=received[run]):
            old = count - (0 if run else outcome.counts.rejected)
            of_earlier = f" {old:,} of them are still open from an earlier load." if old else ""
            return f"{count:,} rejected records are more than --max-rejected {limit.text}.{of_earlier}"
    return None


def too_few_records(fewest: int, store: "Store", outcome: "RunOutcome") -> str | None:
    """In words. All the records of the files count, also those that the store had already."""
    records = outcome.counts.received + outcome.skipped
    if records < fewest and outcome.repeated_loads:
        records += sum(found.records for found in store.loads.records(outcome.repeated_loads).values())
    return f"{records:,} records are fewer than --min-records {fewest}." if records < fewest else None
