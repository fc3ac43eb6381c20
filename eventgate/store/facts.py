"""The two tables that hold evidence, without it. Questions that need no payload read these, as `{name}`.

On BigQuery they are views, so that someone who may not read payloads can ask those questions. Elsewhere, and in a store
that has not been set up with them, their query is written out.
"""

from typing import NamedTuple

from eventgate.judging.tables import REJECTIONS, Table
from eventgate.store.tables import RESOLUTIONS
from eventgate.support.sql import SqlSyntax

_EVIDENCE = ("payload", "payload_uri", "attributes", "read_as", "correction")


class Facts(NamedTuple):
    table: Table
    has_evidence: str

    def sql(self, relation: str, syntax: SqlSyntax) -> str:
        left_out = ", ".join(name for name in self.table.columns if name in _EVIDENCE)
        kept = f"* {syntax.pick('EXCLUDE', 'EXCEPT')} ({left_out})"
        return f"SELECT {kept}, {self.has_evidence} AS has_evidence FROM {relation}"


FACTS = {
    "rejection_facts": Facts(REJECTIONS, "(payload IS NOT NULL OR payload_uri IS NOT NULL)"),
    "resolution_facts": Facts(RESOLUTIONS, "correction IS NOT NULL"),
}
FACTS_OF = {facts.table.name: name for name, facts in FACTS.items()}
