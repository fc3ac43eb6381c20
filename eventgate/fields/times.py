"""Dates and instants."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from eventgate.fields import time_sql
from eventgate.fields.base import SCALAR_KEYS, Field, JsonKind, Mistakes
from eventgate.support.sql import SqlSyntax

if TYPE_CHECKING:
    import pyarrow as pa

EPOCH_DECIMALS = {"epoch_s": 6, "epoch_ms": 3, "epoch_us": 0, "epoch_ns": -3}
"""For each unit, the decimals that a microsecond takes."""
_FIRST_SAMPLE = datetime(2026, 1, 1, tzinfo=UTC)


class _Time(Field):
    keys = SCALAR_KEYS | {"pattern", "min", "max", "format"}
    roles = frozenset({"key", "time"})
    _sample_step: ClassVar[timedelta]
    _sample_steps: ClassVar[int]

    @property
    def zone(self) -> str:
        return self.spec.timezone or "UTC"

    def _formats_text(self, iso: str) -> str:
        return " or ".join(iso if name == "iso" else name for name in self.formats)

    def mistakes(self) -> Mistakes:
        for pattern in self.formats:
            if pattern != "iso" and pattern not in EPOCH_DECIMALS:
                yield from (("format", problem) for problem in self._pattern_mistakes(pattern))

    def _pattern_mistakes(self, pattern: str) -> Iterator[str]:
        directives = _directives(pattern)
        used = set(directives)
        if unknown := sorted(used - set("YymdbBjaAHIpMSfz")):
            yield f"%{unknown[0]} is not supported; use %Y %y %m %d %b %B %j %a %A %H %I %p %M %S %f %z"
        elif len(used) < len(directives):
            yield f"{pattern!r} repeats a directive; %m is the month and %M the minute"
        elif not (used & {"Y", "y"} and ("j" in used or ("d" in used and used & {"m", "b", "B"}))):
            yield f"{pattern!r} lacks a year, month or day; use strptime, iso, epoch_s, epoch_ms, epoch_us or epoch_ns"
        elif ("I" in used) != ("p" in used):
            yield f"{pattern!r} needs %I and %p together; %H is the 24-hour clock"

    @property
    def _takes_epochs(self) -> bool:
        return any(name in EPOCH_DECIMALS for name in self.formats)

    @property
    def json_kinds(self) -> frozenset[JsonKind]:
        return frozenset({"string", "integer", "fraction"} if self._takes_epochs else {"string"})

    @property
    def written_kinds(self) -> frozenset[str]:
        return frozenset({"string", "integer", "float", "decimal"} if self._takes_epochs else {"string"})

    def rereadings(self, other: Field) -> Iterator[str]:
        yield from super().rereadings(other)
        # Formats that disagree on a text reject it, so one list may hold the other.
        if not (set(self.formats) <= set(other.formats) or set(other.formats) <= set(self.formats)):
            yield "format"
        if self.spec.timezone and other.spec.timezone not in (None, self.spec.timezone):
            yield "timezone"

    def _micros(self, text: "pa.Array", standard: bool) -> "pa.Array":
        from eventgate.fields import time_text

        return time_text.agreed(self._by_format(text, name) for name in (["iso"] if standard else self.formats))

    def _by_format(self, text: "pa.Array", name: str) -> "pa.Array":
        from eventgate.fields import time_text

        if name in EPOCH_DECIMALS:
            return time_text.epoch(text, EPOCH_DECIMALS[name])
        return self._iso_micros(text) if name == "iso" else time_text.by_pattern(text, name, self.spec.timezone)

    @abstractmethod
    def _iso_micros(self, text: "pa.Array") -> "pa.Array": ...

    def shown(self, stored: Any) -> str:
        return stored.isoformat()

    def parse_sql(self, sql: SqlSyntax, text: str, *, standard: bool) -> str:
        return time_sql.agreed(sql, (self._format_sql(sql, text, name) for name in self.formats), self.column_type)

    @abstractmethod
    def _format_sql(self, sql: SqlSyntax, text: str, name: str) -> str | None: ...

    def samples(self, numbers: Sequence[int], *, serial: bool) -> Iterator[list[Any]]:
        spec, step, steps = self.spec, self._sample_step, 2_000_000 if serial else self._sample_steps
        earliest = min(_FIRST_SAMPLE, _instant(spec.max) - 60 * step) if spec.max else _FIRST_SAMPLE
        earliest = _instant(spec.min) if spec.min else earliest
        yield [self.json_value((earliest + number % steps * step).isoformat(), standard=True) for number in numbers]

    def json_value(self, text: str, *, standard: bool) -> Any:
        if not standard:
            return text
        time, name = _instant(text), self.formats[0]
        if name in EPOCH_DECIMALS:
            return int(time.timestamp()) * 10 ** (6 - EPOCH_DECIMALS[name])
        return self._iso_text(time) if name == "iso" else time.astimezone(ZoneInfo(self.zone)).strftime(name)

    @abstractmethod
    def _iso_text(self, time: datetime) -> str: ...


class DateField(_Time):
    type = "date"
    table_types = "DATE"
    standard_kinds = frozenset({"date"})
    _sample_step, _sample_steps = timedelta(days=1), 30

    @property
    def form(self) -> str:
        return f"a date written as {self._formats_text('YYYY-MM-DD')}"

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        from eventgate.fields.time_text import dates

        return dates(self._micros(text, standard))

    def _iso_micros(self, text: "pa.Array") -> "pa.Array":
        from eventgate.fields.time_text import iso_date

        return iso_date(text)

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        if isinstance(old, TimestampField):
            day = f"CAST({sql.local(value, old.zone)} AS DATE)"
            return f"CASE WHEN {time_sql.midnight(sql, day, old.zone)} = {value} THEN {day} END"
        return super().converted_sql(sql, value, old)

    def _format_sql(self, sql: SqlSyntax, text: str, name: str) -> str | None:
        if name in EPOCH_DECIMALS:
            return None
        return time_sql.iso_date(sql, text) if name == "iso" else time_sql.by_pattern(sql, text, name, None)

    def _iso_text(self, time: datetime) -> str:
        return time.date().isoformat()


class TimestampField(_Time):
    type = "timestamp"
    keys = _Time.keys | {"timezone", "loose", "precision"}
    table_types = "TIMESTAMP(TZ)?"
    standard_kinds = frozenset({"timestamp"})
    _sample_step, _sample_steps = timedelta(minutes=1), 4320

    @property
    def form(self) -> str:
        iso = "ISO 8601" if self.spec.timezone else "ISO 8601 with an offset"
        finest = "" if self.spec.precision else "to the microsecond at most, "
        return f"one instant, {finest}written as {self._formats_text(iso)}"

    def mistakes(self) -> Mistakes:
        yield from (("timezone", problem) for problem in zone_mistakes(self.zone))
        yield from super().mistakes()

    def _pattern_mistakes(self, pattern: str) -> Iterator[str]:
        yield from super()._pattern_mistakes(pattern)
        if "z" not in _directives(pattern) and not self.spec.timezone:
            yield f"{pattern!r} has no offset; add %z, or set `timezone` on the field"

    def parse(self, text: "pa.Array", *, standard: bool) -> "pa.Array":
        return self._micros(text, standard).cast(self.column_type.arrow())

    def _by_format(self, text: "pa.Array", name: str) -> "pa.Array":
        from eventgate.fields import time_text
        from eventgate.support.arrays import completed

        strictly, truncate = super()._by_format, bool(self.spec.precision)

        def otherwise(others: "pa.Array") -> "pa.Array":
            if name in EPOCH_DECIMALS:
                return time_text.finer_epoch(others, EPOCH_DECIMALS[name], truncate=truncate)
            if name == "iso" and self.spec.loose:
                others = time_text.with_utc_as_offset(others)
            return strictly(time_text.to_the_microsecond(others, truncate=truncate), name)

        return completed(strictly(text, name), text, otherwise) if truncate or self.spec.loose else strictly(text, name)

    def _iso_micros(self, text: "pa.Array") -> "pa.Array":
        from eventgate.fields.time_text import iso_instant

        return iso_instant(text, self.spec.timezone)

    def canonical(self, values: "pa.Array") -> "pa.Array":
        return self.before_spelling(values).cast("string")

    def before_spelling(self, values: "pa.Array") -> "pa.Array":
        """Microseconds since 1970."""
        return values.cast("int64")

    def id_text(self, values: "pa.Array") -> "pa.Array":
        import pyarrow.compute as pc

        return pc.strftime(values, "%Y-%m-%dT%H:%M:%SZ")

    def standard_text(self, canonical: str) -> str:
        return str(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(canonical)))

    def text_sql(self, sql: SqlSyntax, value: str) -> str:
        clock = sql.pick(
            f"strftime({sql.local(value, 'UTC')}, '%Y-%m-%dT%H:%M:%S.%f')",
            f"FORMAT_TIMESTAMP('%Y-%m-%dT%H:%M:%E6S', {value}, 'UTC')",
        )
        return f"(RTRIM(RTRIM({clock}, '0'), '.') || 'Z')"

    def canonical_sql(self, sql: SqlSyntax, value: str) -> str:
        return sql.text(f"{sql.pick('epoch_us', 'UNIX_MICROS')}({value})")

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        if isinstance(old, DateField):
            return time_sql.midnight(sql, value, self.zone)
        return super().converted_sql(sql, value, old)

    def _format_sql(self, sql: SqlSyntax, text: str, name: str) -> str | None:
        if name == "epoch_ns":
            return time_sql.epoch(sql, time_sql.nanos_as_micros(sql, text), 1)
        if name in EPOCH_DECIMALS:
            return time_sql.epoch(sql, text, 10 ** EPOCH_DECIMALS[name])
        if name == "iso":
            text = time_sql.without_loose_parts(sql, text) if self.spec.loose else text
            return time_sql.iso_instant(sql, text, self.spec.timezone)
        return time_sql.by_pattern(sql, text, name, self.zone)

    def _iso_text(self, time: datetime) -> str:
        return time.isoformat().replace("+00:00", "Z")


def zone_mistakes(name: str) -> Iterator[str]:
    try:
        # `localtime` would differ from machine to machine.
        ZoneInfo(name if re.fullmatch(r"[A-Z][\w/+-]*", name) else "?")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        yield f"{name!r} is not a time zone; use a name such as Europe/London or UTC"


def _directives(pattern: str) -> list[str]:
    return re.findall("%(.?)", pattern.replace("%%", ""))


def _instant(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)
