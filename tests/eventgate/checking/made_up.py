"""Seeded contracts, and payloads for them that are right, nearly right, or damaged."""

import json
from random import Random

import yaml

from eventgate.formats.payloads.key_trees import key_tree, readers_of
from eventgate.loading import parse_contract

KEYS = [
    "a",
    "b",
    "id",
    "preço",
    'q"',
    "\n",
    "😀",
    "k" * 40,
    "x y",
    "z",
    "z\x00",
    "four",
    "seven_a",
    "seven_b",
    "eight__a",
]
SCALARS = [
    {"type": "string"},
    {"type": "string", "pattern": "[a-z0-9é]*", "max_length": 5},
    {"type": "string", "trim": True, "case": "upper"},
    {"type": "integer"},
    {"type": "integer", "min": -5},
    {"type": "boolean"},
    {"type": "decimal", "scale": 2},
    {"type": "decimal", "scale": 0, "digits": 3, "numbers": True},
    {"type": "decimal", "scale": 9, "digits": 38, "numbers": True},
    {"type": "decimal", "scale": 20, "digits": 38, "numbers": True},
    {"type": "decimal", "scale": 3, "digits": 3},
    {"type": "decimal", "scale": 2, "numbers": True, "decimal_separator": ","},
    {"type": "minor_units", "scale": 2, "numbers": True},
    {"type": "string", "loose": True},
    {"type": "integer", "loose": True},
    {"type": "boolean", "loose": True},
    {"type": "decimal", "scale": 2, "loose": True, "decimal_separator": ","},
    {"type": "timestamp", "loose": True, "format": ["iso", "epoch_ns"]},
    {"type": "date"},
    {"type": "timestamp"},
    {"type": "timestamp", "timezone": "Europe/Lisbon", "format": ["iso", "epoch_ms"]},
]
OTHERS = [{"type": "float"}, {"type": "float", "decimal_separator": ","}, {"type": "json"}, {"type": "json"}]

NUMBERS = ["-0", "-0.0", "0e0", "1E+2", "15e-1", "-1e400", "1e401", "1e-400", "1e-401", "100e399", "0.000000100"]
NUMBERS += ["9" * 18, "9" * 19, "-9223372036854775808", "1e0000000000000000000002", "1e" + "9" * 18, "1e-" + "9" * 19]
TEXTS = ["", " a ", "é", "\x00\x1f\x7f", '"\\/\b\f\n\r\t', "😀\uffff", "1.", ".5", "+1", "-", "007", "1,50", "1.2.3"]
TEXTS += ["0000-01-01T00:00:00Z", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00", "2026-01-01t00:00z"]
DAMAGE = [b"", b",", b"}", b"]", b'"', b"\\", b" \t\r\n", b"\x00", b"\x1f", b"\xef\xbb\xbf", b"NaN", b"-Infinity"]
DAMAGE += [b"\\ud800", b"\\udc00", b"\\ud83d\\ude00", b"\\x", b"\xed\xa0\x80", b"\xc0\x80", b"\xf4\x90\x80\x80", b"01"]


def contract(random: Random, shared: bool = False):
    """With `shared`, some fields have a second path, and json fields hold the objects that others read into."""

    def fields(depth):
        made = {}
        for number, key in enumerate(random.sample(KEYS, random.randint(1, 6))):
            spec = random.choice(SCALARS + OTHERS)
            if depth < 2 and random.random() < 0.25:
                spec = {"type": "array"} | random.choice([{"items": spec}, {"fields": fields(depth + 1)}])
            parents = random.choice(["", "", "p.", "p.q.", "r."])
            loose = random.choice([{}, {"required": False}, {"required": False}, {"nullable": True}])
            compare = {"compare": False} if not depth and random.random() < 0.1 else {}
            made[f"{random.choice('fZa')}f{number}"] = spec | loose | compare | {"path": parents + key}
            if shared and random.random() < 0.4:
                made[next(reversed(made))]["path"] = random.sample([parents + key, f"s.{key}"], 2)
        for path in random.sample(["p", "p.q", "r", "s"], 2) if shared else ():
            made[f"whole_{path.replace('.', '_')}"] = {"type": "json", "path": path, "required": False}
        return made

    identity = {name: random.choice(SCALARS[:6] + SCALARS) for name in ("key", "part")[: random.randint(1, 2)]}
    declared = list((identity | fields(0)).items())
    random.shuffle(declared)
    spec = {"name": "t", "version": 1, "identity": list(identity), "unknown_fields": random.choice(["keep", "reject"])}
    return parse_contract(yaml.safe_dump(spec | {"fields": dict(declared)}, sort_keys=False))


class Payloads:
    """`slips` is the chance that any one thing in a payload is not what the contract asks for."""

    def __init__(self, random: Random, slips: float):
        self.random, self.slips = random, slips

    def make(self, contract) -> bytes:
        payload = self.object(key_tree(contract.fields)).encode()
        if self.slip():
            at = self.random.randrange(len(payload))
            payload = payload[:at] + self.random.choice(DAMAGE) + payload[at + self.random.choice([0, 1, 9999]) :]
        return payload

    def slip(self):
        return self.random.random() < self.slips

    def object(self, tree):
        if self.slip():
            return self.anything()
        members = [
            (key, self.object(reader) if isinstance(reader, dict) else self.value(reader))
            for key, reader in ((key, readers_of(branch)[-1]) for key, branch in tree.items())
            if not self.slip()
        ]
        while self.slip():
            members.append((self.random.choice([*KEYS, "u", "v", "w"]), self.anything()))
        return self.braces(members)

    def braces(self, members):
        self.random.shuffle(members)
        space = self.random.choice(["", "", " ", "\r\n\t"])
        return "{" + f",{space}".join(f"{self.string(key)}{space}:{space}{value}" for key, value in members) + "}"

    def value(self, field):
        random = self.random
        if self.slip() or field.is_document:
            return self.anything()
        if field.may_be_null and random.random() < 0.2:
            return "null"
        if field.is_array:
            element = (lambda: self.value(field.item)) if field.item else lambda: self.object(key_tree(field.members))
            return "[" + ",".join(element() for _ in range(random.randrange(4))) + "]"
        if field.type in ("date", "timestamp"):
            return self.string(self.instant()[: 10 if field.type == "date" else None])
        if field.type == "boolean":
            return random.choice(["true", "false"])
        if field.is_text:
            return self.string(random.choice(["a", "é1", "b2", "7"]))
        decimals = random.randint(0, 3 if field.type == "float" else field.scale) + self.slip()
        whole = min(random.choice([1, 2, 18, 19]), getattr(field, "digits", 18) - field.scale) + self.slip()
        number = random.choice(["", "", "-"]) + str(random.randrange(10**whole))
        number += "." + "".join(random.choices("0059", k=decimals)) if decimals else ""
        if "integer" in field.json_kinds and ("string" not in field.json_kinds or random.random() < 0.5):
            return number
        return self.string(number.replace(".", field.spec.decimal_separator))

    def instant(self):
        def two_digits(first, last):
            edge = self.random.choice([max(first - 1, 0), last + 1])
            return f"{edge if self.slip() else self.random.choice([last, self.random.randint(first, last)]):02d}"

        year = self.random.choice(["0002", "1900", "1969", "2000", "2024", "2026", "2100", "9998"])
        month = self.random.choice(["02", two_digits(1, 12)])
        day = self.random.choice(["29", "30", "31"]) if self.random.random() < 0.1 else two_digits(1, 28)
        fraction = f".{self.random.randrange(10**7):07d}"[: self.random.choice([0, 2, 4, 7]) + self.slip()]
        offset = self.random.choice(["Z", "+01", *(f"{sign}{two_digits(0, 23)}:{two_digits(0, 59)}" for sign in "+-")])
        return f"{year}-{month}-{day}T{two_digits(0, 23)}:{two_digits(0, 59)}:{two_digits(0, 59)}{fraction}{offset}"

    def string(self, text):
        if self.random.random() < 0.1 and text.isascii():
            return '"' + "".join(f"\\u{ord(char):04X}" for char in text) + '"'
        return json.dumps(text, ensure_ascii=self.random.random() < 0.5)

    def anything(self, depth=0):
        random, kind = self.random, self.random.randrange(7 if depth < 2 else 4)
        if kind == 0:
            return random.choice(["null", "true", "false", "12", "1.50"])
        if kind == 1:
            return random.choice(NUMBERS)
        if kind < 4:
            return self.string(random.choice(TEXTS))
        if kind == 4:
            return "[" + ",".join(self.anything(depth + 1) for _ in range(random.randrange(4))) + "]"
        return self.braces([(key, self.anything(depth + 1)) for key in random.sample(KEYS, random.randrange(4))])
