"""What is gathered from another kind of schema."""

from dataclasses import dataclass, field

from eventgate.loading import parse_contract
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys, flow

MAX_FIELDS = 2000
MAX_NESTING = 6
Fields = dict[str, Keys]


@dataclass
class Imported:
    name: str | None = None
    fields: Fields = field(default_factory=dict)
    identity: list[str] = field(default_factory=list)
    unknown_fields: str = "keep"
    other_keys: Keys = field(default_factory=dict)
    """Of the contract, such as `owner` and `payload`."""
    variants_by: str | None = None
    cases: "dict[str, Imported]" = field(default_factory=dict)
    """Each has its own fields and their descriptions."""
    descriptions: dict[str, str] = field(default_factory=dict)
    not_carried: list[tuple[str, str]] = field(default_factory=list)
    """Where in the schema, and what was lost."""
    differences: list[str] = field(default_factory=list)
    """Where every contract judges otherwise than such a schema, as far as that concerns these fields."""
    _count: int = 0

    def note(self, where: str, lost: str) -> None:
        if (entry := (where or "(root)", lost)) not in self.not_carried:
            self.not_carried.append(entry)

    def differs(self, how: str) -> None:
        if how not in self.differences:
            self.differences.append(how)

    def count_field(self) -> None:
        self._count += 1
        if self._count > MAX_FIELDS:
            raise InvalidInput(f"the schema has more than {MAX_FIELDS:,} fields; import a part of it")

    def limited(self, keys: Keys, limits: Keys, where: str) -> Keys:
        """The keys, with each limit that a contract takes on such a field."""
        for key, value in limits.items():
            fields = {"id": {"type": "string"}, "probe": keys | {key: value}}
            try:
                parse_contract(flow({"name": "probe", "version": 1, "identity": "id", "fields": fields}), "")
            except InvalidInput as error:
                self.note(where, f"{key}: {str(error).split(': ', 2)[-1]}")
            else:
                keys = keys | {key: value}
        return keys

    def add(self, fields: Fields, more: Fields, where: str) -> None:
        """A key with a dot in it can have the name of a nested one."""
        for name, keys in more.items():
            if fields.setdefault(name, keys) is not keys:
                self.note(where, f"a second field named {name}")

    def flattened(self, name: str, members: Fields, where: str, *, required: bool, nullable: bool = False) -> Fields:
        """The members of a nested object, as fields with a `path`. Only they can say that the object must be there."""
        always_there = required and not nullable
        has_required_member = any(keys.get("required", True) for keys in members.values())
        if has_required_member and not always_there:
            self.note(where, "its required members are optional, since the object may be absent or null")
        if required and not (has_required_member and always_there):
            self.note(where, "required: the object may be absent or null, since none of its fields is required")
        return {path: keys if always_there else optional(keys) for path, keys in nested(name, members).items()}


def nested(name: str, members: Fields) -> Fields:
    """An object's members, as fields of its parent."""
    return {f"{name}.{member}": keys | {"path": f"{name}.{member}"} for member, keys in members.items()}


def optional(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if key != "nullable"} | {"required": False}


def inside(where: str, name: str) -> str:
    return f"{where}.{name}" if where else name


def has_room(where: str) -> bool:
    """Whether an object at this place can still become fields. A deeper one is kept as `json`."""
    return where.count(".") < MAX_NESTING - 1
