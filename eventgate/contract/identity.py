"""Whether two versions of a contract give each record the same event id."""

from eventgate.contract.model import Contract


def identity_change(old: Contract, new: Contract) -> str | None:
    """The key by which a record that both take could get two event ids. Merely taking more, or less, is no change."""
    if [field.column for field in old.identity] != [field.column for field in new.identity]:
        return "identity"
    for was, now in zip(old.identity, new.identity, strict=True):
        if was.spec.protect != now.spec.protect:
            return f"fields.{now.name}.protect"
        if key := "type" if was.type != now.type else next(now.rereadings(was), None):
            return f"fields.{now.name}.{key}"
    return None
