"""What was stored in plain, by versions of the contract from before a secret or a `protect`."""

import pyarrow as pa

from eventgate.store.catalog import Catalog
from eventgate.store.conversions import present
from eventgate.store.questions.parts import Questions
from eventgate.store.views import held_sql
from eventgate.support.arrays import flat


class Unprotected(Questions):
    def count(self, catalog: Catalog) -> int:
        return self._database.count(f"SELECT COUNT(*) AS records FROM ({self._records(catalog)}) AS r")

    def record_ids(self, catalog: Catalog) -> pa.Array:
        return flat(self._database.arrow(self._records(catalog))[0]).cast(pa.string())

    def _records(self, catalog: Catalog) -> str:
        syntax = self._database.syntax
        numbers = [number for number in catalog.less_protected if not catalog.by_number[number].contract.secret]
        unsealed = f"IN ({', '.join(map(str, numbers or [0]))})"
        plain = [present(syntax, held_sql(catalog, held, syntax), held.field) for held in catalog.exposed]
        plain.append(f"(a._extra IS NOT NULL AND a._contract_version {unsealed})")
        return f"""
SELECT a._record_id AS record_id FROM {{accepted}} AS a WHERE {" OR ".join(plain)}
UNION DISTINCT SELECT record_id FROM {{rejection_facts}} WHERE has_evidence AND contract_version {unsealed}
UNION DISTINCT SELECT record_id FROM {{resolution_facts}} WHERE has_evidence AND contract_version {unsealed}"""
