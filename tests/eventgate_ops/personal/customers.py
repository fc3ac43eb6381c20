"""A feed with personal data, and its contract with and without protection."""

import json

SECRET = "correct horse battery staple 0123456789"
PLAIN = """
name: customers
version: 1
identity: [id]
unknown_fields: keep
event_time: at
totals: {sum: amount}
fields:
  id: {type: string}
  email: {type: string, pattern: '[^ ]+@[^ ]+', case: lower, sensitive: true}
  card: {type: string, pattern: '[0-9]+', required: false, sensitive: true}
  amount: {type: decimal, scale: 2}
  at: {type: timestamp}
"""
PROTECTED = "secret: env:EVENTGATE_SECRET" + (
    PLAIN.replace("lower, sensitive: true", "lower, protect: hash").replace("sensitive: true", "protect: drop")
)


def customer(event, email="ada@example.org", **others):
    record = {"id": event, "email": email, "amount": "1.00", "at": "2026-01-01T10:00:00Z"}
    return json.dumps(record | others).encode()
