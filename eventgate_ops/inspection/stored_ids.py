"""From an event id as a person knows it to the stored one, in which a hashed field is its hash."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from eventgate.fields import Field
from eventgate.store import Catalog, Selection, Store
from eventgate.support.errors import InvalidInput

_HASH = re.compile("[0-9a-f]{64}")


def with_stored_ids(store: Store, selection: Selection) -> Selection:
    """Call this first, so that no query and no audit entry is made from a plain value."""
    if not selection.events:
        return selection
    catalog = store.existing()
    return replace(selection, events=tuple(one for text in selection.events for one in stored_ids(catalog, text)))


def stored_ids(catalog: Catalog, text: str) -> list[str]:
    """A hash may be given in place of a value, and needs no secret."""
    identity = catalog.contract.identity
    if not any(field.spec.protect for field in identity):
        return [text]
    if len(identity) == 1:
        return list(_stored(catalog, identity[0], text))
    parts = (_stored(catalog, field, part) for field, part in zip(identity, _parts(identity, text), strict=True))
    return [json.dumps(one, ensure_ascii=False, separators=(",", ":")) for one in product(*parts)]


def _parts(identity: tuple[Field, ...], text: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        parts = json.loads(text)
        if isinstance(parts, list) and [type(part) for part in parts] == [str] * len(identity):
            return parts
    raise InvalidInput(f"give an event id as a JSON array of texts: {json.dumps([one.name for one in identity])}")


def _stored(catalog: Catalog, field: Field, text: str) -> Iterator[str]:
    if not field.spec.protect:
        yield text
    elif _HASH.fullmatch(text):
        yield text
        with suppress(InvalidInput):  # the producer may send such a text too
            yield _hashed(catalog, field, text)
    else:
        yield _hashed(catalog, field, text)


def _hashed(catalog: Catalog, field: Field, text: str) -> str:
    import pyarrow as pa
    import pyarrow.compute as pc

    from eventgate.checking.protected_values import hashed

    texts = pa.array([text.encode(errors="replace").decode()])
    value = pc.coalesce(*(field.read(texts, standard=standard) for standard in (True, False)))
    if value.null_count:
        raise InvalidInput(f"the event id holds no valid {field.name}; give that value as it was sent, or its hash")
    return hashed(field, value, catalog.secret().reference)[0].as_py()
