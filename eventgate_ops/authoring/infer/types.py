"""Proposes the type of one field from its sampled values. A value that has two readings is left as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from eventgate.fields import FIELD_TYPES
from eventgate.fields.spec import FieldSpec
from eventgate.support.arrays import matches
from eventgate.support.strict_json import Number, number_text
from eventgate_ops.authoring.contract_yaml import Keys, flow
from eventgate_ops.authoring.infer.epochs import epoch_format, states_its_unit
from eventgate_ops.authoring.infer.words import is_code, is_label, is_version

_NULL_MARKERS = {"NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "NaN", "nan", "-", "\\N"}
_SEPARATORS = [(point, group) for group in (None, *",. '\u00a0\u202f") for point in ".," if point != group]
_DAYS = [mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d"))]
_DAYS += ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"]
_CLOCKS = [" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%z", " %H:%M:%S %z"]
_MAX_SCALE = 9


@dataclass
class Proposal:
    keys: Keys
    doubts: list[str] = field(default_factory=list)
    """What the values cannot settle, each with what to write. None of them quotes a value."""


def propose(name: str, values: list[Any], *, untyped: bool, declared: Any, timezone: str | None) -> Proposal:
    """`values` has no nulls. They are all text if `untyped`; `declared` is the kind of a Parquet or Avro column."""
    kinds = set(map(type, values))
    if epoch := _of_epochs(name, values, kinds, untyped):
        return epoch
    if declared in ("integer", "float", "boolean", "date"):
        return Proposal({"type": declared})
    if declared == "decimal":
        return Proposal({"type": "decimal", "scale": _scale(values, ".")})
    if declared == "timestamp":
        zoned = all(value.endswith("Z") for value in values)
        return Proposal({"type": "timestamp"}) if zoned else _zoned({"type": "timestamp"}, timezone)
    if declared == "bytes":
        return Proposal({"type": "json"})
    if not values:
        return Proposal({"type": "string"}, ["cannot tell the type: no sampled record has a value"])
    if kinds == {bool}:
        return Proposal({"type": "boolean"})
    if kinds <= {int, Number}:
        return _of_numbers(values, kinds)
    if kinds == {str}:
        return _of_texts(name, list(dict.fromkeys(values)), untyped, timezone)
    mixed = len(kinds) > 1
    return Proposal({"type": "json"}, ["cannot tell the type: the values are of several JSON types"] if mixed else [])


def _of_epochs(name: str, values: list[Any], kinds: set[type], untyped: bool) -> Proposal | None:
    if not (values and kinds <= ({str} if untyped else {int, Number})):
        return None
    texts = values if untyped else list(map(number_text, values))
    keys = {"type": "timestamp", "format": epoch_format(name, texts)}
    if not (keys["format"] and _reads_all(keys, texts)):
        return None
    doubt = "taken for a time since 1970, by its name and the size of its values; if it is none, use a number's type"
    return Proposal(keys, [] if states_its_unit(name, keys["format"]) else [doubt])


def _of_numbers(values: list[Any], kinds: set[type]) -> Proposal:
    texts = [number_text(value) for value in values]
    if kinds == {int} and _reads_all({"type": "integer"}, texts):
        return Proposal({"type": "integer"})
    exact = {"type": "decimal", "scale": 0 if kinds == {int} else max(2, _scale(texts, ".")), "numbers": True}
    exact |= {"digits": 38} if kinds == {int} else {}
    if _scale(texts, ".") <= _MAX_SCALE and _reads_all(exact, texts):
        return Proposal(exact)
    return Proposal({"type": "json" if kinds == {int} else "float"})


def _of_texts(name: str, texts: list[str], untyped: bool, timezone: str | None) -> Proposal:
    if is_code(name) or is_label(name):
        return Proposal({"type": "string"})
    bare = [text.strip() for text in texts]
    proper = [text for text in bare if text and text not in _NULL_MARKERS]
    fitting = [keys for keys in (_candidates(proper, untyped) if proper else ()) if _reads_all(keys, proper)]
    if is_version(name):  # 1.10 is not 1.1, and 2026-01-31 may become 2026-01-31.beta
        fitting = [keys for keys in fitting if keys["type"] == "integer"]
    # Of the forms that mean the same, the first is the plainest.
    options = [keys for index, keys in enumerate(fitting) if _meaning(keys) not in map(_meaning, fitting[:index])]
    options = [keys | ({"trim": True} if bare != texts else {}) for keys in options]
    if not options:
        return Proposal({"type": "string"})
    if len(options) > 1:
        what = (
            "whether the day or the month comes first" if "format" in options[0] else "which is the decimal separator"
        )
        return Proposal({"type": "string"}, [f"cannot tell {what}; use {' or '.join(map(flow, options))}"])
    if len(proper) < len(bare):
        fix = "list the marker in files.null_values and use" if untyped else "if the producer can send null, use"
        return Proposal({"type": "string"}, [f"some values look like a marker for null; {fix} {flow(options[0])}"])
    return _zoned(options[0], timezone) if "timezone" in options[0] else Proposal(options[0])


def _zoned(keys: Keys, timezone: str | None) -> Proposal:
    doubt = (
        "cannot tell the time zone: the times have no offset; replace UTC with the producer's, such as Europe/London"
    )
    return Proposal(keys | {"timezone": timezone or "UTC"}, [] if timezone else [doubt])


def _candidates(texts: list[str], untyped: bool) -> Iterator[Keys]:
    """Every form that the texts might have, the plainest first."""
    column = pa.array(texts, pa.string())
    if untyped:
        yield {"type": "boolean"}
    # Leading zeros and long runs of digits are those of a code, which a number would not keep.
    if not matches(column, r"[+-]?0[0-9].*|\+?[0-9]{16,}|\+[0-9]{8,}").any():
        yield from _number_forms(texts, column, untyped)
    if not matches(column, r".*[0-9].*[-/., ].*[0-9].*").all():
        return
    yield from ({"type": "date"}, {"type": "timestamp"}, {"type": "timestamp", "timezone": "UTC"})
    for day in _DAYS:
        yield {"type": "date", "format": day}
        for clock in _CLOCKS if ":" in texts[0] else ():
            yield {"type": "timestamp", "format": day + clock} | ({} if "%z" in clock else {"timezone": "UTC"})


def _number_forms(texts: list[str], column: pa.Array, untyped: bool) -> Iterator[Keys]:
    if matches(column, "[+-]?[0-9]+").all():
        yield from [{"type": "integer"}] if untyped else []
        return
    if untyped and matches(column, r".*[0-9][eE][+-][0-9]+|.*\.[0-9]{10,}").any():
        yield {"type": "float"}
        return
    for point, group in _SEPARATORS:
        scale = _scale(texts, point)
        keys: Keys = {"type": "decimal", "scale": max(2, scale)}
        keys |= {"decimal_separator": point} if point != "." else {}
        if scale <= _MAX_SCALE and (scale or point == "." or group == "."):
            yield keys | ({"thousands_separator": group} if group else {})


def _scale(texts: list[str], point: str) -> int:
    return min(38, max((len(text.partition(point)[2]) for text in texts), default=0))


def _reads_all(keys: Keys, texts: list[str]) -> bool:
    """Whether the gate would read every text. A few are tried first, as most forms fail at once."""
    candidate = FIELD_TYPES[keys["type"]]("value", "value", ("value",), "value", FieldSpec(**keys))
    return not any(candidate.read(pa.array(some, pa.string())).null_count for some in (texts[:8], texts))


def _meaning(keys: Keys) -> tuple[str, bool]:
    """What makes two forms read one text differently: the decimal separator, and whether the month comes first."""
    return keys.get("decimal_separator", "."), keys.get("format", "").startswith("%m")
