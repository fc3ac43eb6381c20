"""Reference data for `must_exist_in`, held once for each process. This module does not import sqlglot."""

import functools
import posixpath
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from eventgate.checking.rules import lookup_sources
from eventgate.checking.rules.references import Reference, reference_of
from eventgate.contract.model import Contract
from eventgate.contract.spec import RuleSpec
from eventgate.fields import Field
from eventgate.support import locations
from eventgate.support.arrays import Mask, value_bytes
from eventgate.support.durations import parse_duration
from eventgate.support.errors import InvalidInput, RunFailed

__all__ = ["for_workers", "load_lookups", "refresh_lookups"]

_MAX_HELD = 64


class _Source(NamedTuple):
    """One column, read as one type. Copies of a contract share what was loaded for it."""

    location: str
    is_table: bool
    column: str
    type: str


@dataclass(frozen=True)
class _Keys:
    texts: frozenset[str]
    """A set is hashed once. Arrow's `is_in` and a SQL join would hash the keys again for each batch."""
    version: str
    loaded_at: float


_held: dict[_Source, _Keys] = {}
_loading = threading.Lock()


def load_lookups(contract: Contract) -> dict[str, str]:
    """Read each lookup that a rule uses, now. Gives its name and a hash of its keys, or raises RunFailed."""
    versions: dict[str, list[str]] = {}
    for source, reference in _sources(contract).items():
        versions.setdefault(reference.lookup, []).append(_keys(source, reference, max_age=0).version)
    return {name: xxhash.xxh3_128_hexdigest("".join(sorted(parts)).encode()) for name, parts in versions.items()}


def refresh_lookups(contract: Contract) -> None:
    """Read again each lookup that is older than its `refresh`. Only streams call this, between windows."""
    for source, reference in _sources(contract).items():
        _keys(source, reference, parse_duration(contract.spec.lookups[reference.lookup].refresh).total_seconds())


def for_workers(contract: Contract) -> Contract:
    """The same contract, if workers on other machines can read its lookups and its secret."""
    if contract.secret and not contract.secret.startswith(("sm://", "file:gs://")):
        raise InvalidInput(
            f"{contract.origin}: secret: workers cannot read this machine's variables or files; "
            "put it in Secret Manager and give its sm:// address"
        )
    for source, reference in _sources(contract).items():
        if not source.is_table and not locations.is_remote(source.location):
            raise InvalidInput(
                f"{contract.origin}: lookups.{reference.lookup}.file: workers cannot read a file on this machine; "
                "copy it to Cloud Storage and give its gs:// address, or use `table`"
            )
    return contract


def keys_of(contract: Contract, reference: Reference) -> frozenset[str]:
    """The canonical text of each key. The first use in a process loads them."""
    return _keys(_source(contract, reference), reference, max_age=float("inf")).texts


def lost_keys(old: Contract, new: Contract, reference: Reference) -> int:
    """How many keys the new version's copy of a local file lacks. 0 if there are not two copies to read."""
    was, now = (_source(contract, reference) for contract in (old, new))
    if was == now or any(one.is_table or locations.is_remote(one.location) for one in (was, now)):
        return 0
    try:
        return len(_keys(was, reference, max_age=0).texts - _keys(now, reference, max_age=0).texts)
    except RunFailed:
        return 0


def not_found(contract: Contract, rule: RuleSpec, columns: dict[str, pa.Array]) -> Mask:
    """The rows that hold a value which the rule's lookup lacks. A null passes."""
    reference = reference_of(contract, rule)
    keys, column = keys_of(contract, reference), columns[reference.top.column]
    values = column.flatten() if reference.top.is_array else column
    if reference.top.members:
        values = values.field(reference.key.column)
    encoded = values.dictionary_encode()
    distinct = reference.key.canonical(encoded.dictionary).to_pylist()
    known = np.append(np.fromiter(map(keys.__contains__, distinct), bool, len(distinct)), True)
    missing = ~known[encoded.indices.fill_null(len(distinct)).to_numpy()]
    if not reference.top.is_array:
        return missing
    rows = np.repeat(np.arange(len(column)), pc.list_value_length(column).fill_null(0).to_numpy())
    return np.bincount(rows[missing], minlength=len(column)) > 0


@functools.lru_cache(maxsize=32)
def _sources(contract: Contract) -> dict[_Source, Reference]:
    forms = contract.forms.values()
    references = [reference_of(form, rule) for form in forms for rule in form.spec.rules if rule.must_exist_in]
    return {_source(contract, reference): reference for reference in references}


def _source(contract: Contract, reference: Reference) -> _Source:
    lookup = contract.spec.lookups[reference.lookup]
    location = lookup.table or locations.join(posixpath.dirname(contract.origin), lookup.file or "")
    return _Source(location, bool(lookup.table), reference.column, str(reference.key.column_type))


def _keys(source: _Source, reference: Reference, max_age: float) -> _Keys:
    def fresh() -> _Keys | None:
        keys = _held.get(source)
        return keys if keys and time.monotonic() - keys.loaded_at < max_age else None

    if keys := fresh():
        return keys
    with _loading:
        if keys := fresh():  # another thread loaded them meanwhile
            return keys
        try:
            read = lookup_sources.table_column if source.is_table else lookup_sources.file_column
            keys = _load(read(source.location, source.column), reference.key, _held.get(source))
        except Exception as error:  # whatever the file system or a client raises, no record is to blame
            problem = error.strerror if isinstance(error, OSError) and error.strerror else " ".join(str(error).split())
            raise RunFailed(
                f"lookup {reference.lookup} ({source.location}) could not be loaded: {problem}; "
                f"repair it or correct lookups.{reference.lookup}, then run again"
            ) from error
        _held[source] = keys
        if len(_held) > _MAX_HELD:
            del _held[min(_held, key=lambda held: _held[held].loaded_at)]
        return keys


def _load(written: pa.Array, field: Field, before: _Keys | None) -> _Keys:
    written = written.drop_null()
    if not len(written):
        raise ValueError("it holds no keys, so every record would be rejected")
    values = field.parse(written, standard=True)
    if values.null_count:
        raise ValueError(f"{values.null_count:,} of its keys are not of type {field.column_type}, as {field.name} is")
    texts = field.canonical(values).unique().sort()
    version = xxhash.xxh3_128(value_bytes(texts))
    version.update(pc.binary_length(texts).to_numpy().tobytes())
    unchanged = before.texts if before and before.version == version.hexdigest() else None
    return _Keys(unchanged or frozenset(texts.to_pylist()), version.hexdigest(), time.monotonic())
