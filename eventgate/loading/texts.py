"""The small files that a contract is made of."""

from eventgate.support import locations
from eventgate.support.errors import InvalidInput

BESIDE = "give a path from the contract's folder, or a gs:// address"
_MAX_BYTES = 1 << 20


def read_small(location: str, fix: str) -> bytes:
    if "\0" in location:
        raise InvalidInput(f"{location!r}: not a file name; {fix}")
    try:
        with locations.open_read(location) as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{location}: {error.strerror}; {fix}") from error
    if len(data) > _MAX_BYTES:
        raise InvalidInput(f"{location}: a contract can have at most 1 MiB; check that this is the right file")
    return data


def read_text(location: str, fix: str) -> str:
    try:
        return read_small(location, fix).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{location}: not UTF-8 text; save it as UTF-8") from error
