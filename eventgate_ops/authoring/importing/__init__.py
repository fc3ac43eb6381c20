"""Makes a contract from another kind of schema, and lists what it could not carry over."""

from eventgate_ops.authoring.importing.schemas import import_schema

__all__ = ["import_schema"]
