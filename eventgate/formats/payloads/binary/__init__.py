"""Avro and Protobuf. A payload is decoded to the JSON text of the same meaning, and then read as JSON is."""
