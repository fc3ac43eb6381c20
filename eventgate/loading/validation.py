"""Mistakes that the keys alone do not show. Each is refused with the file, the key and a fix."""

import codecs
from collections.abc import Callable, Iterator

from eventgate.contract.model import Contract, Form
from eventgate.fields import FIELD_TYPES
from eventgate.fields.base import Mistakes, Role
from eventgate.fields.spec import as_list
from eventgate.fields.times import zone_mistakes
from eventgate.loading.field_mistakes import mistakes_among
from eventgate.loading.protection_mistakes import protection_mistakes
from eventgate.loading.variant_mistakes import variant_mistakes
from eventgate.support.durations import parse_duration, parse_time
from eventgate.support.errors import InvalidInput
from eventgate.support.record_limits import RecordLimit


def validate(contract: Contract) -> None:
    for key, problem in _mistakes(contract):
        raise InvalidInput(f"{contract.origin}: {key}: {problem}")
    spec, has_rules = contract.spec, any(form.spec.rules for form in contract.forms.values())
    if has_rules or spec.lookups or contract.macros or (spec.entity and spec.entity.deleted_if):
        from eventgate.checking.rules.compiled import validate_rules  # sqlglot is slow to import

        validate_rules(contract)


def _mistakes(contract: Contract) -> Mistakes:
    spec = contract.spec
    yield from mistakes_among(contract.common, "fields")
    totals = spec.totals
    references: dict[str, tuple[list[str], Role]] = {
        "identity": (as_list(spec.identity), "key"),
        "event_time": (as_list(spec.event_time), "time"),
        "totals.sum": (as_list(totals.sum) if totals else [], "sum"),
        "totals.by": (as_list(totals.by) if totals else [], "key"),
        "cluster_by": ([name for name in spec.cluster_by if name != "_event_id"], "key"),
    }
    if spec.variants:
        references["variants.by"] = ([spec.variants.by], "key")
    if spec.entity:
        references["entity.key"] = (as_list(spec.entity.key), "key")
        references["entity.order_by"] = (as_list(spec.entity.order_by), "key")
    for key, (names, role) in references.items():
        yield from ((key, problem) for problem in _references(contract.forms[None], names, role))
    yield from protection_mistakes(contract, {key: names for key, (names, _) in references.items()})
    yield from variant_mistakes(contract)
    yield from _entity_mistakes(contract)
    for field in contract.identity:
        if field.may_be_null:
            yield "identity", f"{field.name} may be null; an identity needs required fields that are not nullable"
        if field.spec.precision:
            yield "identity", f"{field.name} has precision: truncate, so two events could get one id; use another field"
        if not field.spec.compare:
            yield "identity", f"{field.name} has compare: false; remove that, since an identity is always compared"
    durations = {
        "resolve_within": spec.resolve_within,
        "keep_evidence": spec.keep_evidence,
        "totals.final_after": totals.final_after if totals else None,
        "expect.fresh_within": spec.expect.fresh_within if spec.expect else None,
        "expect.per": spec.expect.per if spec.expect else None,
    } | {f"lookups.{name}.refresh": lookup.refresh for name, lookup in spec.lookups.items()}
    for key, duration in durations.items():
        yield from _unreadable(key, duration, parse_duration)
    yield from _unreadable("expect.max_rejected", spec.expect.max_rejected if spec.expect else None, RecordLimit.parse)
    if totals:
        yield from (("totals.timezone", problem) for problem in zone_mistakes(totals.timezone))
    yield from _file_mistakes(contract)
    for index, example in enumerate(spec.examples):
        yield from _unreadable(f"examples[{index}].received_at", example.received_at, parse_time)
        if example.reasons and example.expect != "rejected":
            yield f"examples[{index}].reasons", "only a rejected record has reasons; remove them or change `expect`"
    try:
        codecs.lookup(spec.files.encoding)
        "".encode(spec.files.encoding)
    except (LookupError, ValueError):
        yield "files.encoding", f"{spec.files.encoding!r} is not known; use a name such as utf-8 or windows-1252"


def _unreadable(key: str, written: str | int | None, parse: Callable[[str], object]) -> Mistakes:
    try:
        if written is not None:
            parse(str(written))
    except InvalidInput as error:
        yield key, str(error)


def _file_mistakes(contract: Contract) -> Mistakes:
    files = contract.spec.files
    if len(files.quote) > 1 and files.quote != "none":
        yield "files.quote", "is one character, or none"
    taken = {"\r", "\n"}
    for key, mark in (("quote", files.quote), ("delimiter", files.delimiter), ("escape", files.escape)):
        if key == "escape" and mark == files.quote:  # a doubled quote, which is always read
            continue
        if mark in taken or (key != "delimiter" and not files.delimiter and mark in (",", ";", "\t")):
            yield f"files.{key}", "is a line break, or a delimiter, quote or escape already; use a character of its own"
        taken |= {mark} if mark else set()
    names = [name.strip() for name in files.columns or () if name.strip()]
    if len(set(names)) < len(names):
        yield "files.columns", f"names {max(names, key=names.count)!r} twice; give each column a name of its own"
    plain = [field.name for field in contract.fields if field.path and field.is_scalar]
    for name in files.partitions:
        if name not in plain:
            yield "files.partitions", f"there is no plain field {name!r}; declare it under `fields`"


def _references(contract: Contract, names: list[str], role: Role) -> Iterator[str]:
    seen = set()
    for name in names:
        try:
            field = contract.field(name)
        except KeyError:
            known = ", ".join(field.name for field in contract.fields)
            yield f"there is no {'common ' * isinstance(contract, Form)}field {name!r}; use one of {known}"
            return
        if role not in field.roles:
            types = [name for name, kind in FIELD_TYPES.items() if role in kind.roles]
            yield f"{name} is of type {field.type}; use a field of type {', '.join(types)}"
        if field in seen:
            yield f"{name} is named twice; remove one"
        seen.add(field)


def _entity_mistakes(contract: Contract) -> Mistakes:
    if entity := contract.spec.entity:
        key, order = (list(map(contract.field, as_list(names))) for names in (entity.key, entity.order_by))
        for name, fields in {"key": key, "order_by": order}.items():
            for field in (field for field in fields if field not in contract.identity):
                yield (
                    f"entity.{name}",
                    f"{field.name} is not in the identity; add it there, so that each update is an event",
                )
        for field in (field for field in order if field in key):
            yield "entity.order_by", f"{field.name} is in the key too; order by a version or a position in the log"
