"""What tests ask of a drafted or imported contract."""

from tests.eventgate.checking.rules.cases import reasons


def columns(fields):
    """Each field's column type, with a `?` if it may be null."""
    return {field.name: f"{field.column_type}{'?' * field.may_be_null}" for field in fields}


def accepts(contract, *records):
    return [not found for found in reasons(contract, *records)]
