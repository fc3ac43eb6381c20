"""The recipes of the manual, run as they are written."""

import json
import re
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import apache_beam as beam
import pytest
from apache_beam.io import kafka
from apache_beam.options.pipeline_options import PipelineOptions

from eventgate import load_contract
from tests.emulators import PROJECT
from tests.neighbours import python_with_frames, shell
from tests.support import ROOT, payment, write_lines

PAGE = (ROOT / "docs/recipes.md").read_text()
ORDER = load_contract(ROOT / "templates/contracts/orders.yaml").spec.examples[0].record


def recipe(heading, language):
    section = PAGE.partition(f"\n## {heading}")[2].partition("\n## ")[0]
    (block,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return block


def succeeds(script, **options):
    result = shell(script, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "templates/contracts", "contracts")


def test_a_schedulers_task(monkeypatch):
    chains = []

    class BashOperator:
        def __init__(self, *, task_id, bash_command, cwd):
            self.command = bash_command

        def __rshift__(self, then):
            chains.append([self.command, then.command])

    stand_in = SimpleNamespace(BashOperator=BashOperator, DAG=lambda name, schedule: nullcontext())
    for module in ("airflow.sdk", "airflow.providers.standard.operators.bash"):
        monkeypatch.setitem(sys.modules, module, stand_in)
    exec(recipe("A scheduler's task", "python"), {})
    (commands,) = chains

    def run(day, *records):
        (folder := Path("incoming", day)).mkdir(parents=True)
        write_lines(folder / "orders.jsonl", [json.dumps(record).encode() for record in records])
        return shell("\n".join(commands).replace("{{ ds }}", day))

    assert "is healthy" in run("2026-01-31", ORDER).stdout
    assert "fewer than --min-records" in run("2026-02-01").stderr
    assert run("2026-02-02", ORDER | {"currency": "eur"}).returncode == 1


def test_a_ci_check_of_a_contract():
    succeeds("git init -q; git add .; git -c user.name=ci -c user.email=ci@example.com commit -qm contracts")
    succeeds("git update-ref refs/remotes/origin/main HEAD")
    contract, script = Path("contracts/orders.yaml"), "export TMPDIR=$PWD\n" + recipe("A CI check", "sh")
    next_version = contract.read_text().replace("version: 1", "version: 2")
    contract.write_text(next_version.replace("GBP, USD]", "GBP, USD, JPY]"))
    succeeds(script)
    contract.write_text(next_version.replace("GBP, USD]", "GBP]"))
    refused = shell(script)
    assert refused.returncode == 1 and "one_of changes" in refused.stdout


def test_dbt(eventgate):
    file = write_lines(Path("orders.jsonl"), [json.dumps(ORDER).encode()])
    assert eventgate("run", file, "--contract", "contracts/orders.yaml").status == 0
    Path("profiles.yml").write_text(recipe("dbt", "yaml"))
    Path("dbt_project.yml").write_text("{name: shop, profile: shop}")
    log = succeeds(recipe("dbt", "sh"), with_dbt=True)
    assert "stg_orders__events" in log and "PASS=9 WARN=0 ERROR=0" in log and "PASS freshness of orders.events" in log


def test_a_notebook(tmp_path):
    Path("payments.csv").write_text("eventId,amount,currency\nA,1.10,EUR\nA,1.10,EUR\nB,2.5,GBP\n")
    shown = "print(accepted['cents'].tolist(), to_fix[['eventId', 'reasons']].values.tolist())"
    printed = python_with_frames("-c", recipe("A notebook", "python") + shown, cwd=tmp_path)
    assert printed == "[110] [['B', 'amount-format, currency']]\n"


def test_a_kafka_source(bigquery, eventgate, monkeypatch):
    def read(config, *, topics, timestamp_policy, with_metadata):
        assert timestamp_policy == real.log_append_time and with_metadata
        fields = {"topic": topics[0], "partition": 0, "key": None, "headers": []}
        values = [(1, payment("A")), (1, payment("A")), (2, payment("B", "x"))]
        return beam.Create([0]) | beam.FlatMap(
            lambda _: [beam.Row(**fields, offset=at, value=one) for at, one in values]
        )

    real, address = kafka.ReadFromKafka, f"bq://{bigquery.dataset()}"
    monkeypatch.setattr(kafka, "ReadFromKafka", read)
    eventgate("setup", "--store", address)
    source = recipe("A Kafka source", "python").replace("bq://my-project.payments", address)
    exec(source, {"options": PipelineOptions([], runner="FnApiRunner")})
    status = eventgate("status", "--store", address, "--json").json
    assert [status[key] for key in ("acceptedEvents", "redeliveredRecords", "quarantinedRecords", "balanced")] == [
        1
    ] * 4


def test_moving_from_googles_template(pubsub):
    topic, _ = pubsub.channel("payments-trial")
    pubsub.publish(topic, [payment("A"), payment("A"), payment("B", "7,25")])
    types = {"eventId": "STRING", "amount": "NUMERIC", "currency": "STRING"}
    schema = json.dumps([{"name": name, "type": type_, "mode": "REQUIRED"} for name, type_ in types.items()])
    stand_ins = f"bq() {{ echo '{schema}'; }}\ngcloud() {{ :; }}\n"
    assert "amount-format" in succeeds(stand_ins + recipe("From Google's", "sh").replace("my-project", PROJECT))
