"""Drafts a feed of several types of event: the fields that all of them have, and those of each."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from eventgate.checking.checks import identify
from eventgate.contract.spec import MAX_CASES, FilesSpec
from eventgate.formats.files.sampling import Sample, with_every_group
from eventgate.loading import parse_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys, flow
from eventgate_ops.authoring.infer.fields import Drafted, Drafter, Path, value_at
from eventgate_ops.authoring.infer.words import own_words

_TYPE_WORDS = {"type", "kind", "event", "action", "topic", "table"}


class Case(NamedTuple):
    fields: list[Drafted]
    records: int


def path_of(by: str, sample: Sample) -> Path:
    """Where `--by` leads in the sample."""
    rows = sample.rows
    path = (by,) if any(by in row for row in rows) else tuple(by.split("."))
    values = [value for row in rows if (value := value_at(row, path)) is not None]
    if not any(isinstance(value, str) and value for value in values):
        likely = likely_types(Drafter(True, None, depth=3).fields(rows[:1000]))
        fix = f"try {' or '.join(likely[:3])}" if likely else "name the field that holds the type, with dots if nested"
        raise InvalidInput(f"--by: {f'{by} is not text' if values else f'no sampled record has {by}'}; {fix}")
    return path


def likely_types(fields: list[Drafted]) -> list[str]:
    """The paths of the fields that look as if they held the event's type."""
    return [
        ".".join(one.path)
        for one in sorted(fields, key=lambda one: len(one.path))
        if _TYPE_WORDS.intersection(own_words(one.name)[-1:])
        and all(isinstance(value, str) for value in one.values)
        and 1 < len(set(one.values)) <= MAX_CASES
    ]


def with_every_type(sample: Sample, files: FilesSpec, by: Path) -> Sample:
    """The gate's own reader finds each record's type, as the identity of a contract that has no other field."""
    name = ".".join(by)
    field = {"type": "string"} | ({"path": name} if len(by) > 1 else {})
    probe: Keys = {"name": "types", "version": 1, "identity": [name], "max_bytes": 64 << 20}
    probe["fields"] = {name: field | {"column": "type"}}
    return with_every_group(
        sample, files, partial(identify, parse_contract(flow(probe), "--by")), most_groups=MAX_CASES
    )


def is_type(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def draft_cases(
    drafter: Drafter, rows: list[Any], by: Drafted, *, is_table: bool
) -> tuple[list[Drafted], dict[str, Case]]:
    """The common fields, and the cases. `by` has the type of each row."""
    rows_of = defaultdict(list)
    for row, value in zip(rows, by.values, strict=True):
        rows_of[value].append(row)
    if len(rows_of) > MAX_CASES:
        fix = "name the field that holds the event's type"
        raise InvalidInput(f"--by: {by.name} has over {MAX_CASES} different values; {fix}")
    drafts = {value: {one.path: one for one in drafter.fields(rows_of[value])} for value in sorted(rows_of)}
    common = []
    for path, first in next(iter(drafts.values())).items():
        alike = [draft[path] for draft in drafts.values() if path in draft]
        used = [one for one in alike if _has_values(one)]
        # In a table every row has every column, so one that a type leaves empty is not that type's.
        if len(alike) == len(drafts) and not (is_table and 0 < len(used) < len(alike)):
            joint = drafter.field(first.name, rows, path)
            if all(_kind(one) == _kind(joint) for one in used):
                common.append(joint)
    taken = {one.path for one in common}
    cases = {}
    for value, draft in drafts.items():
        own = [one for path, one in draft.items() if path not in taken and (_has_values(one) or not is_table)]
        cases[value] = Case(own, len(rows_of[value]))
    return common, cases


def _has_values(one: Drafted) -> bool:
    return any(value is not None and value != [] for value in one.values)


def _kind(one: Drafted) -> Any:
    """The type, without what only a wider sample changes, such as a decimal's scale."""
    items = one.keys.get("items")
    members = {member.path: _kind(member) for member in one.members}
    return one.keys["type"], items["type"] if isinstance(items, dict) else items, members
