"""The template's files, held against each other and against the code. Nothing here reaches Google Cloud."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import pytest

import eventgate
from pipeline import main
from pipeline.options import GateOptions
from tests.pipeline.launch import DATAFLOW, DOCKERFILE, STREAM
from tests.support import ROOT

METADATA = json.loads((ROOT / "templates/metadata.json").read_text())
TERRAFORM = ROOT / "templates/terraform"


def translated(*arguments):
    return main.build([*DATAFLOW, *arguments]).run().job.proto_pipeline


def steps(proto):
    return {step.unique_name: step for step in proto.components.transforms.values() if not step.subtransforms}


def test_the_streaming_graph_translates_and_its_stateful_steps_keep_their_labels(monkeypatch):
    monkeypatch.setenv("EVENTGATE_IMAGE", "images/eventgate:1")
    proto = translated(STREAM)
    found = steps(proto)
    (read,) = (step for step in found.values() if "pubsub_read" in step.spec.urn or "/Read" in step.unique_name)
    assert b"projects/test-project/subscriptions/s" in read.spec.payload
    # Dataflow keeps state only under an unchanged label, and refuses an update in which a step is missing.
    assert {"Group/Judge in 64 shards", "Count/Add up"} <= {name.partition("/ParDo")[0] for name in found}
    assert not [name for name in found if re.search(r"lambda|\.py:", name.partition("Fix/")[0])]
    assert steps(translated(STREAM, "--window=5s", "--memory=2h")).keys() == found.keys()
    assert not any("Judge in 64 shards" in name for name in steps(translated(STREAM, "--shards=65")))
    assert all(b"images/eventgate:1" in one.payload for one in proto.components.environments.values())


def test_the_batch_graph_translates():
    assert "Gate/Commit" in steps(translated("--input=gs://none/*.jsonl"))


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        [STREAM, "--input=gs://none/a"],
        ["--input=local.jsonl"],
        [STREAM, "--window=soon"],
        [STREAM, "--store=s.duckdb"],
        [STREAM, "--evidence_dir=here"],
        ["--subscription=s"],
        [STREAM, "--envelope=pubsub"],
    ],
)
def test_a_launch_that_cannot_work_fails_at_once(arguments, capsys):
    assert main.main([*DATAFLOW, *arguments]) == 2
    assert "invalid input: " in capsys.readouterr().err


def test_a_batch_job_reads_avro_messages(eventgate, tmp_path):
    contract = ROOT / "templates/contracts/shipments.yaml"
    made = eventgate("generate", "--records", 100, "--contract", contract, "--envelope", "pubsub", "--json")
    (tmp_path / "in.jsonl").write_text(made.out)
    eventgate("setup", "--contract", contract)
    options = ["--input=in.jsonl", "--envelope=pubsub", "--store=shipments.duckdb", f"--contract={contract}"]
    assert main.main([*options, f"--temp_location={tmp_path}/t"]) == 0
    assert eventgate("status", "--store", "shipments.duckdb", "--json").json.items() >= json.loads(made.err).items()


def test_the_entry_point_runs_a_batch_job(eventgate, tmp_path):
    (tmp_path / "in.jsonl").write_text(eventgate("generate", "--records", 300).out)
    eventgate("setup")
    assert (
        main.main(
            ["--input=*.jsonl", "--store=payments.duckdb", "--contract=payments", f"--temp_location={tmp_path}/t"]
        )
        == 0
    )
    assert eventgate("status", "--json").json["inputRecords"] == 300
    assert not os.listdir(tmp_path / "t")


def test_metadata_template_terraform_and_options_agree():
    template = json.loads((ROOT / "flex_template.json").read_text())
    assert template["metadata"] == METADATA and template["image"].endswith(f":{eventgate.__version__}")
    parser = argparse.ArgumentParser()
    GateOptions._add_argparse_args(parser)
    defaults = vars(parser.parse_args([]))
    parameters = {parameter["name"]: parameter for parameter in METADATA["parameters"]}
    assert parameters.keys() == defaults.keys()
    assert {name for name, parameter in parameters.items() if not parameter["isOptional"]} == {"store", "contract"}
    good = {"subscription": "projects/p/subscriptions/s", "input": "gs://b/*,gs://c/d", "store": "bq://p-1.d"}
    good |= {"contract": "gs://b/c.yaml", "evidence_dir": "gs://b/e", "envelope": "pubsub"}
    variables = (TERRAFORM / "job/variables.tf").read_text()
    for name, default in defaults.items():
        (pattern,) = parameters[name]["regexes"]
        assert re.fullmatch(pattern, str(default or good[name])) and not re.fullmatch(pattern, "no good")
        if default:
            assert f"Default: {default}." in parameters[name]["helpText"]
            assert re.search(rf'variable "{name}" {{[^}}]*default = "?{default}"?\n', variables)
    job = (TERRAFORM / "job/main.tf").read_text()
    passed = set(re.findall(r"(\w+) += var", job.partition("parameters =")[2]))
    assert passed == parameters.keys() - {"input", "envelope"} | {"max_num_workers", "worker_machine_type"}
    assert not re.search(r"^ +(max_workers|machine_type|temp_location|staging_location) +=", job, re.MULTILINE)
    assert {*re.findall(r"var\.(\w+)", job), "work_bucket"} == set(re.findall(r'variable "(\w+)"', variables))


def test_the_images_versions_are_the_installed_ones():
    python, sdk = re.search(r"FROM apache/beam_python([\d.]+)_sdk:(\S+)", DOCKERFILE).groups()
    pins = (ROOT / "constraints.txt").read_text()
    assert sdk == beam.__version__ and f"apache-beam=={sdk}\n" in pins and "://" not in pins
    assert f'requires-python = ">={python}"' in (ROOT / "pyproject.toml").read_text()
    assert f"python{python.replace('.', '')}-template-launcher-base" in DOCKERFILE


def test_the_dockerfile_passes_its_linter():
    result = subprocess.run(
        [Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def test_an_update_runs_the_launchers_image_whatever_is_sent(monkeypatch):
    monkeypatch.setenv("EVENTGATE_IMAGE", "images/eventgate:2")
    for flags, image in ((["--update"], "images/eventgate:2"), ([], "images/eventgate:1")):
        graph = main.build([*DATAFLOW, STREAM, "--sdk_container_image=images/eventgate:1", *flags])
        assert graph.options.get_all_options()["sdk_container_image"] == image
