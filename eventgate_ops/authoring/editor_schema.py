"""The JSON Schema of the contract format. Run this module to print templates/contract.schema.json afresh."""

import json

import msgspec

from eventgate.contract.spec import ContractSpec


def editor_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(ContractSpec)}
    return json.dumps(schema, indent=2, default=msgspec.to_builtins) + "\n"


if __name__ == "__main__":
    print(editor_schema(), end="")
