"""Proposes the type that nearly all of a field's sampled values have. A value that has two readings is left as text."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow.compute as pc

from eventgate.formats.files.cell_forms import NULL_MARKERS
from eventgate.support.strict_json import Number, number_text
from eventgate_ops.authoring.contract_yaml import Keys, flow
from eventgate_ops.authoring.infer.epochs import are_serial_days, epoch_format, states_its_unit
from eventgate_ops.authoring.infer.spellings import (
    MAX_SCALE,
    Texts,
    finer_times,
    long_number,
    meaning,
    scale_of,
    spellings,
)
from eventgate_ops.authoring.infer.words import is_code, is_label, is_version

NEARLY_ALL = 0.9
_NUMBERS = ("integer", "decimal", "float")
_WITH_A_SIGN = r"\(?-?[A-Z]{0,2}\p{Sc} ?-?[0-9][0-9., ]*\)?|-?[0-9][0-9., ]*\x{a0}?[%\p{Sc}]"
_CUT = "its times are finer than the microsecond that a store holds, and are cut; without `precision` they are rejected"
_CENTS = "numbers come with and without quotes, and both are read as whole units; make sure that none is in cents"
_SERIAL = (
    "these may be a spreadsheet's serial dates, which count days from 1899-12-30; if so, "
    "format the column as dates and export it again"
)


@dataclass
class Proposal:
    keys: Keys
    doubts: list[str] = field(default_factory=list)
    """What the values cannot settle, each with what to write. None of them quotes a value."""


@dataclass(frozen=True)
class Column:
    name: str
    untyped: bool
    """Its values are all text, as in CSV."""
    timezone: str | None
    has_nulls: bool = False


def propose(column: Column, values: list[Any], declared: Any) -> Proposal:
    """`values` has no nulls. `declared` is the kind of a Parquet or Avro column."""
    kinds = set(map(type, values))
    if epoch := _of_epochs(column, values, kinds):
        return epoch
    if declared in ("integer", "float", "boolean", "date"):
        return Proposal({"type": declared})
    if declared == "decimal":
        return Proposal({"type": "decimal", "scale": scale_of(values, ".")})
    if declared == "timestamp":
        zone = {} if all(value.endswith("Z") for value in values) else {"timezone": "UTC"}
        finest = finer_times(Texts(values))[-1] if values else {}
        return _with_doubts(column, {"type": "timestamp"} | zone | finest)
    if declared == "bytes":
        return Proposal({"type": "json"})
    if not values:
        return Proposal({"type": "string"}, ["cannot tell the type: no sampled record has a value"])
    if kinds == {bool}:
        return Proposal({"type": "boolean"})
    if kinds <= {int, Number}:
        return _of_numbers(column, values, kinds)
    if kinds == {str}:
        return _of_texts(column, values)
    return _of_several_kinds(column, values, kinds) if len(kinds) > 1 else Proposal({"type": "json"})


def _of_epochs(column: Column, values: list[Any], kinds: set[type]) -> Proposal | None:
    if not (values and kinds <= ({str} if column.untyped else {int, Number})):
        return None
    texts = values if column.untyped else list(map(number_text, values))
    if not (unit := epoch_format(column.name, texts)):
        return None
    doubt = "taken for a time since 1970, by its name and the size of its values; if it is none, use a number's type"
    for extra in ({}, {"loose": True}, {"precision": "truncate"}):
        if Texts(texts).share_read(keys := {"type": "timestamp", "format": unit} | extra) == 1:
            return Proposal(keys, [doubt] * (not states_its_unit(column.name, unit)) + [_CUT] * ("precision" in keys))
    return None


def _of_numbers(column: Column, values: list[Any], kinds: set[type]) -> Proposal:
    written = list(map(number_text, values))
    texts, scale = Texts(written), scale_of(written, ".")
    exact: list[Keys]
    if kinds == {int}:
        exact = [{"type": "integer"}, {"type": "decimal", "scale": 0, "numbers": True, "digits": 38}]
    else:
        exact = [{"type": "decimal", "scale": max(2, scale), "numbers": True}] * (scale <= MAX_SCALE)
        longer = long_number(written, as_float=True)
        exact += [longer | ({"numbers": True} if "scale" in longer else {})]
    keys = next((keys for keys in exact if texts.share_read(keys) == 1), {"type": "json"})
    return _with_doubts(column, keys, texts)


def _of_several_kinds(column: Column, values: list[Any], kinds: set[type]) -> Proposal:
    if kinds == {str, int} and (is_code(column.name) or is_label(column.name)):
        return Proposal({"type": "string", "loose": True})
    if kinds <= {str, int, Number}:
        written = [value if isinstance(value, str) else number_text(value) for value in values]
        found = _of_texts(Column(column.name, True, None), written)
        is_plain = found.keys["type"] in _NUMBERS and not any("separator" in key for key in found.keys)
        if is_plain and not found.doubts and not Texts(written).share(r"\s*(\+|-?0[0-9]).*"):
            return Proposal(found.keys | {"loose": True}, [_CENTS])

    def kind_of(value: Any) -> type:
        return int if isinstance(value, Number) else type(value)

    ((usual, count),) = Counter(map(kind_of, values)).most_common(1)
    if usual in (str, int, bool) and count >= NEARLY_ALL * len(values):
        found = propose(column, [value for value in values if kind_of(value) is usual], None)
        return Proposal(
            found.keys, [*found.doubts, "a few values are of another JSON type; if they are valid, use json"]
        )
    return Proposal({"type": "json"}, ["cannot tell the type: the values are of several JSON types"])


def _of_texts(column: Column, values: list[str]) -> Proposal:
    bare = [value.strip() for value in values]
    proper = [text for text in bare if text and text not in NULL_MARKERS]
    if is_code(column.name) or is_label(column.name) or not proper:
        return _as_text(column, values)
    if (texts := Texts(proper)).share(_WITH_A_SIGN) > 0.5:
        return _as_text(column, values, "these look like amounts with a sign such as $ or %; export plain numbers")
    forms = spellings(texts, untyped=column.untyped)
    # 1.10 is not 1.1, and 2026-01-31 may become 2026-01-31.beta
    forms = (keys for keys in forms if keys["type"] == "integer" or not is_version(column.name))
    shares = [(keys, texts.share_read(keys)) for keys in forms]
    if (best := max((share for _, share in shares), default=0)) <= 0.5:
        return _as_text(column, values)
    fitting = [keys | ({"trim": True} if bare != values else {}) for keys, share in shares if share == best]
    # Of the forms that mean the same, the first is the plainest.
    options = [keys for index, keys in enumerate(fitting) if meaning(keys) not in map(meaning, fitting[:index])]
    keys, *others = options
    if others and keys["type"] != "integer":
        what = "which is the decimal separator"
        if "format" in keys:
            what = f"whether {'the year, ' * (meaning(options[-1])[1] == '%y')}the day or the month comes first"
        return _as_text(column, values, f"cannot tell {what}; use {' or '.join(map(flow, options))}")
    markers, read = len(bare) - len(proper), best * len(proper) / len(bare)
    as_null = "list the marker in files.null_values" if column.untyped else "have the producer send null"
    if best < NEARLY_ALL:
        return _as_text(column, values, f"{read:.0%} of the values fit {flow(keys)}; use that if the others are wrong")
    if read < NEARLY_ALL:
        doubt = f"some values look like a marker for null; {as_null}, and use {flow(keys | {'nullable': True})}"
        return _as_text(column, values, doubt)
    found = _with_doubts(column, keys, texts)
    if markers:
        found.doubts.append(f"a few values look like a marker for null; if so, {as_null}, and add `nullable: true`")
    if best < 1:
        found.doubts.append("a few values are not of this type, and are rejected; if they are valid, use string")
    return found


def _as_text(column: Column, values: list[str], *doubts: str) -> Proposal:
    found, texts = Proposal({"type": "string"}, list(doubts)), Texts(values)
    if column.untyped and texts.share("(?s) .*") > 0.5:
        found.keys["trim"] = True
        found.doubts.append("its values begin with a space, which `trim` removes; leave that out if it belongs to them")
        if texts.share('(?s) +".*"'):
            found.doubts.append("a quote after a space is text, and stays; export the file without those spaces")
    elif is_code(column.name) and texts.share(r"(?s)\s.*|.*\s"):
        found.doubts.append("some values have spaces around them, which count; add `trim: true` if they should not")
    return found


def _with_doubts(column: Column, keys: Keys, texts: Texts | None = None) -> Proposal:
    found = Proposal(keys, [_CUT] * ("precision" in keys))
    if "timezone" in keys:
        keys["timezone"] = column.timezone or "UTC"
        fix = "replace UTC with the producer's, such as Europe/London"
        found.doubts += [f"cannot tell the time zone: the times have no offset; {fix}"] * (not column.timezone)
    if not texts:
        return found
    if "%y" in keys.get("format", "") and pc.max(pc.year(texts.read(keys))).as_py() > datetime.now(UTC).year + 10:
        found.doubts.append("a year of two digits is read as 1969 to 2068, so some of these lie far ahead; use string")
    if keys["type"] in _NUMBERS and are_serial_days(column.name, texts.read(keys).drop_null().to_pylist()):
        found.doubts.append(_SERIAL)
    # pandas turns a column of integers into floats once it has a gap.
    if keys["type"] == "decimal" and column.has_nulls and texts.share(r"-?[0-9]{1,15}\.0") == 1:
        found.keys = {"type": "integer", "loose": True} | ({"trim": True} if "trim" in keys else {})
    return found
