"""Runs a contract's rules on a batch."""

import functools
import os
import threading

import duckdb
import numpy as np
import pyarrow as pa

from eventgate.checking.rules.compiled import conditions_of
from eventgate.checking.rules.lookups import not_found
from eventgate.checking.rules.received_at import received_at_field
from eventgate.contract.model import Contract
from eventgate.contract.reasons import Fault
from eventgate.contract.spec import CONTRACTS_CACHED
from eventgate.support.arrays import Mask, nulls
from eventgate.support.errors import RunFailed

_BROKEN, _ERROR = 1, 2
_local = threading.local()


def apply_rules(
    contract: Contract, columns: dict[str, pa.Array], invalid: dict[str, Mask], received_at: pa.ChunkedArray
) -> tuple[dict[Fault, Mask], pa.Array]:
    """The rows that each rule rejects or fails on, and each row's warnings. The dicts are by column name.

    Where the time received is null, a rule that reads it is skipped.
    """
    count, time = len(received_at), received_at_field(contract).column
    columns, invalid = columns | {time: received_at}, invalid | {time: nulls(received_at)}
    outcomes = _evaluate(contract, columns, count)
    faults, warned = {}, {}
    for rule in contract.spec.rules:
        if rule.must_exist_in:
            broken = not_found(contract, rule, columns)  # an invalid value is null, and so passes
        else:
            outcome = outcomes[rule.name]
            for column in conditions_of(contract)[rule.name].reads:
                outcome = outcome * ~invalid[column]
            broken = outcome == _BROKEN
            faults[Fault("rule-error", rule.name)] = outcome == _ERROR
        if rule.severity == "warn":
            warned[rule.name] = broken
        else:
            faults[Fault("rule", rule.name)] = broken
    return {fault: rows for fault, rows in faults.items() if rows.any()}, _warnings(warned, count)


def _evaluate(contract: Contract, columns: dict[str, pa.Array], count: int) -> dict[str, np.ndarray]:
    query, reads = _query(contract)
    if not query:
        return {}
    batch = pa.table({f"c_{name}": columns[name] for name in reads} or {"unused": np.zeros(count, np.int8)})
    connection = _connection()
    try:
        connection.register("batch", batch)
        result = connection.execute(_local.parsed(query)).fetchnumpy()
        connection.unregister("batch")
    except duckdb.Error as error:
        # DuckDB's own message may quote a value.
        raise RunFailed(f"the rules of {contract.name} could not be run ({type(error).__name__})") from error
    return dict(zip(conditions_of(contract), map(np.asarray, result.values()), strict=True))


@functools.lru_cache(maxsize=CONTRACTS_CACHED)
def _query(contract: Contract) -> tuple[str, list[str]]:
    conditions = conditions_of(contract).values()
    outcomes = [
        f"COALESCE(TRY(CASE WHEN {condition.duckdb} THEN {_BROKEN} ELSE 0 END), {_ERROR}) AS o{index}"
        for index, condition in enumerate(conditions)
    ]
    reads = sorted({column for condition in conditions for column in condition.reads})
    return f"SELECT {', '.join(outcomes)} FROM batch" if outcomes else "", reads


def _connection() -> duckdb.DuckDBPyConnection:
    """One for each thread, and a new one after a fork."""
    if getattr(_local, "pid", None) != os.getpid():
        offline = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
        connection = duckdb.connect(config={"threads": 1, **dict.fromkeys(offline, False)})
        # The optimizer rewrites `a + 1 > 5` as `a > 4`, which hides an overflow, and it slows small batches.
        connection.execute("SET TimeZone = 'UTC'; SET ieee_floating_point_ops = false; PRAGMA disable_optimizer")
        # Parsing a query takes as long as running it on a small batch.
        _local.parsed = functools.lru_cache(CONTRACTS_CACHED)(lambda query: connection.extract_statements(query)[0])
        _local.connection, _local.pid = connection, os.getpid()
    return _local.connection


def _warnings(warned: dict[str, Mask], count: int) -> pa.Array:
    names = sorted(name for name, rows in warned.items() if rows.any())
    if not names:
        return pa.ListArray.from_arrays(np.zeros(count + 1, np.int32), pa.array([], pa.string()))
    rows, which = np.nonzero(np.stack([warned[name] for name in names], axis=1))
    offsets = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(names).take(which))
