"""From text to typed columns, one module for each family of field types."""
