"""What is stored of a field with `protect: hash`. No contract names this type."""

from eventgate.fields.base import Field
from eventgate.fields.plain import StringField
from eventgate.support.column_types import ColumnType
from eventgate.support.sql import SqlSyntax


class HashField(StringField):
    type = "hash"
    column_type = ColumnType("string", meaning="hash")
    converts_exactly = False
    form = "a hash"

    def can_compare_with(self, other: Field) -> bool:
        return not other.is_array

    def converted_sql(self, sql: SqlSyntax, value: str, old: Field) -> str:
        """No database has the secret."""
        return sql.null(self.column_type)
