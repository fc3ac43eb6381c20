import json
from pathlib import Path

import pytest

from eventgate.loading import load_contract


@pytest.fixture
def drafted(eventgate):
    """The draft of some records, and the command's report. A run of the records has to end as the report says."""

    def run(records, *options):
        Path("feed.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        Path("feed.yaml").unlink(missing_ok=True)
        outcome = eventgate("contract", "infer", "feed.jsonl", "--output", "feed.yaml", "--json", *options)
        assert outcome.status == 0, outcome.err
        report = outcome.json
        counts = eventgate("run", "feed.jsonl", "--contract", "feed.yaml", "--dry-run", "--json").json
        for key in ("acceptedEvents", "duplicateRecords", "quarantinedRecords"):
            assert counts[key] == report["sample"][key], report["contract"]
        return load_contract("feed.yaml"), report

    return run
