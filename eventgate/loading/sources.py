"""From a path, an address or a built-in name to a contract that has been checked."""

import os
import posixpath
from pathlib import Path

from eventgate.contract import spec
from eventgate.contract.model import Contract
from eventgate.contract.spec_text import read_spec
from eventgate.fields.spec import as_list
from eventgate.loading.schemas import schema_includes
from eventgate.loading.texts import BESIDE, read_text
from eventgate.support import locations
from eventgate.support.errors import InvalidInput

BUILT_IN = ("payments", "trades")
_BUILT_IN_FOLDER = Path(spec.__file__).with_name("builtin")
_SOURCES = f"give a YAML file, a gs:// address or one of {', '.join(BUILT_IN)}"


def load_contract(source: "str | os.PathLike[str] | Contract") -> Contract:
    """Read a contract from a path, a `gs://` address or a built-in name. A mistake in it raises InvalidInput."""
    if isinstance(source, Contract):
        return source
    location = os.fspath(source)
    if location in BUILT_IN:
        return parse_contract((_BUILT_IN_FOLDER / f"{location}.yaml").read_text("utf-8"), location)
    return parse_contract(read_text(location, _SOURCES), locations.absolute(location))


def parse_contract(text: str, origin: str = "contract") -> Contract:
    """Check the text of a contract. `origin` names it in messages, and included files are found beside it."""
    from eventgate.loading.validation import validate  # it needs Arrow, which is slow to import

    written = read_spec(text, origin)
    folder = posixpath.dirname(origin)
    try:
        names = as_list(written.macros.get("include"))
        includes = {name: read_text(locations.join(folder, name), BESIDE) for name in names}
    except InvalidInput as error:
        raise InvalidInput(f"{origin}: macros.include: {error}") from error
    if written.payload:
        includes |= schema_includes(written.payload, origin)
    contract = Contract(written, text, origin, includes)
    validate(contract)
    return contract
