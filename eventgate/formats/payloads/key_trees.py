"""The keys that a payload may have, nested as the fields' paths are."""

from collections.abc import Iterator, Sequence
from typing import Any

from eventgate.fields import Field, places_of

KeyTree = dict[str, "Branch"]
Branch = Field | KeyTree | tuple["Field | KeyTree", ...]
"""A tuple is a value that several fields read, or read into. One takes all of it, so no key in it is unknown."""


def key_tree(fields: Sequence[Field]) -> KeyTree:
    return tree_of([(place.path, place) for place in places_of(fields)])


def tree_of(places: Sequence[tuple[Sequence[str], Field]]) -> KeyTree:
    """Each field is at the path that is given with it."""
    by_key: dict[str, list[tuple[Sequence[str], Field]]] = {}
    for path, field in places:
        by_key.setdefault(path[0], []).append((path[1:], field))
    tree: KeyTree = {}
    for key, below in by_key.items():
        readers: list[Any] = [field for rest, field in below if not rest]
        if deeper := [(rest, field) for rest, field in below if rest]:
            readers.append(tree_of(deeper))
        tree[key] = tuple(readers) if readers[1:] else readers[0]
    return tree


def readers_of(branch: Branch) -> tuple["Field | KeyTree", ...]:
    return branch if isinstance(branch, tuple) else (branch,)


def depth_first(tree: KeyTree) -> Iterator[Field]:
    for reader in (reader for branch in tree.values() for reader in readers_of(branch)):
        yield from depth_first(reader) if isinstance(reader, dict) else [reader]
