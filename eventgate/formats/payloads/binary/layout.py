"""What a schema says of each place in a decoded record, and the JSON text no longer shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

BASE64 = "[A-Za-z0-9]{12}"


@dataclass(eq=False)
class Layout:
    """An array has the layout of its elements. That of a recursive schema is a circle."""

    kind: str | None = None
    """`decimal`, `date` or `timestamp`, as in `typed_columns`, if the text here is that of such a value."""
    members: dict[str, "Layout"] = field(default_factory=dict)
    optional: bool = False
    """The producer can leave it unset."""
    zero: Any = None
    """Otherwise, what stands here if the producer has nothing to say."""
    limits: dict[str, Any] = field(default_factory=dict)
    """Keys of a field, such as `one_of`, that keep made-up values to what can be encoded here."""

    def at(self, path: Sequence[str]) -> "Layout":
        """An empty one, where the schema has no such place."""
        found = self
        for key in path:
            found = found.members.get(key) or Layout()
        return found

    def is_unset(self, value: Any) -> bool:
        if value is None or self.optional:
            return value is None
        if isinstance(value, dict):
            return all(key in self.members and self.members[key].is_unset(item) for key, item in value.items())
        return value == [] or value == self.zero
