"""The file that `erase --values` names."""

from collections.abc import Iterator
from contextlib import suppress

from eventgate.support import locations, strict_json
from eventgate.support.errors import InvalidInput


def read_values(location: str) -> list[str]:
    try:
        lines = locations.read_bytes(location).decode("utf-8-sig").splitlines()
    except OSError as error:
        raise InvalidInput(f"cannot read {location}: {error.strerror}; check --values") from error
    except UnicodeError as error:
        raise InvalidInput(f"{location} is not UTF-8; save it so, with one value on each line") from error
    if not (values := [value for line in lines if line.strip() for value in _meanings(line.strip())]):
        raise InvalidInput(f"{location} holds no values; write one on each line")
    return values


def _meanings(line: str) -> Iterator[str]:
    """A JSON string can name what trimming would lose. Where none was needed, the quotes may belong to the value."""
    quoted = ""
    if line.startswith('"'):
        with suppress(ValueError):
            quoted = strict_json.loads(line.encode()).encode().decode()
    if quoted.strip():
        yield quoted
    if not quoted.strip() or quoted.strip().splitlines() == [quoted]:
        yield line
