"""Whether a change to a field can reject a record that was valid. A key that is not known to be harmless can."""

from collections.abc import Callable, Sequence
from datetime import datetime

import pyarrow as pa

from eventgate.checking.constraints import limits_of, outside_limits
from eventgate.fields import Field
from eventgate.fields.spec import FieldSpec
from eventgate.store.conversions import namesake
from eventgate.support.arrays import nulls

_ALWAYS_HARMLESS = {"column", "sensitive", "reason", "owner"}
# Whatever a format puts first, the other parts of these could stand there too.
_MOMENTS = list(map(datetime.fromisoformat, ("2001-02-03T04:05:06Z", "2011-12-10T09:08:07Z", "1970-01-02T00:00:00Z")))


def narrows(key: str, old: Field, new: Field) -> bool:
    """For a key that differs between two fields of one type."""
    takes_as_much = _TAKES_AS_MUCH.get(key)
    return key not in _ALWAYS_HARMLESS and not (takes_as_much and takes_as_much(old, new))


def trims_anew(old: Field, new: Field) -> bool:
    """Whether text that was valid, in the field or inside it, may now have another value."""
    inner = [(old.item, new.item), *((namesake(old.members, member), member) for member in new.members)]
    own = old.type == new.type and "trim" in new.rereadings(old)
    return own or any(was and now and trims_anew(was, now) for was, now in inner)


def why_new_field_rejects(field: Field, earlier: Sequence[Field], *, took_unknown_keys: bool) -> str | None:
    """`earlier` are the fields that read the same record, or object, before."""
    spec = field.spec
    if spec.required:
        return "a record without it is rejected"
    plain = FieldSpec(type=spec.type, required=False)
    unchecked = (field.is_document or (field.is_text and spec.attribute)) and all(
        getattr(spec, key) == getattr(plain, key)
        for key in set(spec.__struct_fields__) - _ALWAYS_HARMLESS - {"path", "attribute", "compare", "nullable"}
    )
    overlaps = any(
        all(map(str.__eq__, here.path, there.path))
        for here in field.places
        for other in earlier
        for there in other.places
        if there.path
    )
    if not (spec.attribute or took_unknown_keys or overlaps):
        return None
    if not unchecked or len(field.path) > 1:
        return "is optional, but a record that has it already is rejected unless its value fits"
    return "is optional, but records that differ only here are now a conflict" if spec.compare else None


def _limit(key: str, wider: Callable[..., bool]) -> Callable[[Field, Field], bool]:
    def takes_as_much(old: Field, new: Field) -> bool:
        was, now = limits_of(old), limits_of(new)
        if "one_of" in was:
            return _takes_all_choices(old, new)
        return key not in now or (key in was and wider(was[key][0].as_py(), now[key][0].as_py()))

    return takes_as_much


def _takes_all_choices(old: Field, new: Field) -> bool:
    choices = limits_of(old).get("one_of")
    return choices is not None and not outside_limits(new, choices).any()


def _as_long(old: Field, new: Field) -> bool:
    was, now = old.spec.max_length, new.spec.max_length
    return now is None or (was is not None and now >= was) or _takes_all_choices(old, new)


def _trims_harmlessly(old: Field, new: Field) -> bool:
    """Trimmed text may no longer fit its pattern, or be empty."""
    constrained = new.spec.pattern or new.spec.one_of
    return new.spec.trim and not (constrained and "trim" in new.rereadings(old))


def _formats_agree(old: Field, new: Field) -> bool:
    """A value that two formats read differently is rejected, so one more format can take less."""
    texts = ["1", "86400", "86400000", "86400000000"]
    for moment in _MOMENTS:
        texts += [moment.isoformat(), moment.date().isoformat(), str(int(moment.timestamp()))]
        texts += [moment.strftime(pattern) for pattern in new.formats if "%" in pattern]
    written = pa.array(texts)
    was, now = (nulls(field.parse(written, standard=False)) for field in (old, new))
    return set(old.formats) <= set(new.formats) and not (now & ~was).any()


_TAKES_AS_MUCH: dict[str, Callable[[Field, Field], bool]] = {
    "required": lambda old, new: not new.spec.required,
    "nullable": lambda old, new: new.may_be_null or not old.may_be_null,
    "pattern": lambda old, new: not new.spec.pattern,
    "one_of": _takes_all_choices,
    "min": _limit("min", lambda was, now: now <= was),
    "max": _limit("max", lambda was, now: now >= was),
    "max_length": _as_long,
    "digits": lambda old, new: getattr(new, "digits", 0) >= getattr(old, "digits", 0),
    "numbers": lambda old, new: new.spec.numbers,
    # Among several formats, one that reads more may come to disagree with another.
    "loose": lambda old, new: new.spec.loose and len(new.formats) == 1,
    "precision": lambda old, new: bool(new.spec.precision) and len(new.formats) == 1,
    "trim": _trims_harmlessly,
    "format": _formats_agree,
}
