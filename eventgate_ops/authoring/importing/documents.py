"""Reads a schema's file, as JSON or YAML."""

import json
from decimal import Decimal
from typing import Any

from eventgate.contract.yaml_text import read_yaml
from eventgate.support import locations
from eventgate.support.errors import InvalidInput

_MAX_BYTES = 4 << 20


def read_document(location: str) -> Any:
    """Numbers with a point are exact. Raises InvalidInput with the cause, to which the caller adds a fix."""
    try:
        with locations.open_read(location) as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{location}: {error.strerror}") from error
    if len(data) > _MAX_BYTES:
        raise InvalidInput(f"{location}: larger than 4 MiB")
    try:
        if location.lower().endswith((".yaml", ".yml")):
            return read_yaml(data.decode("utf-8-sig"), location)
        return json.loads(data, parse_float=Decimal)
    except InvalidInput:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{location}: cannot be parsed ({error})") from error
