import json
from pathlib import Path

import pytest

from eventgate.loading import parse_contract


@pytest.fixture
def imported(eventgate):
    """The contract and what was lost, for a schema given as text or as what its JSON holds."""

    def run(schema, *options, name="schema.json"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(schema if isinstance(schema, str) else json.dumps(schema), "utf-8-sig")
        outcome = eventgate("contract", "import", name, "--json", *options)
        assert outcome.status == 0, outcome.err
        lost = [(one["field"], one["detail"]) for one in outcome.json["notCarried"]]
        return parse_contract(outcome.json["contract"]), lost

    return run


@pytest.fixture
def refusal(eventgate):
    def run(name, text, *options):
        Path(name).write_text(text)
        outcome = eventgate("contract", "import", name, *options)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err
        return outcome.err

    return run
