import json
import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests import cloud_storage, emulators, longest_first

# Google's clients look for credentials at the metadata address, and a client without an emulator would call Google.
NOWHERE = "127.0.0.1:9"
os.environ.update(dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP", "GCE_METADATA_ROOT"), NOWHERE))
os.environ.update(dict.fromkeys(("PUBSUB_EMULATOR_HOST", "BIGQUERY_STORAGE_EMULATOR_HOST"), NOWHERE))
os.environ["SECRET_MANAGER_EMULATOR_HOST"] = NOWHERE
os.environ.update(dict.fromkeys(("BIGQUERY_EMULATOR_HOST", "STORAGE_EMULATOR_HOST"), f"http://{NOWHERE}"))
os.environ["NO_GCE_CHECK"] = os.environ["GCSFS_NO_TELEMETRY"] = "true"
os.environ.pop("EVENTGATE_STORE", None)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts by ignoring Ctrl-C

# A failing example is not shrunk: with a pipeline in each example, that takes minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("EVENTGATE_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=longest_first.place)


@pytest.fixture(autouse=True, scope="session")
def _own_journal(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def _no_default_project():
    """A command sets it for its process."""
    os.environ.pop("GOOGLE_CLOUD_PROJECT", None)


@contextmanager
def _exported(emulator):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in emulator.env.items():
            patch.setenv(name, value)
        yield emulator


@pytest.fixture(scope="session")
def _bigquery_process(tmp_path_factory):
    with emulators.bigquery_emulator(tmp_path_factory.mktemp("bigquery")) as emulator:
        yield emulator


@pytest.fixture(scope="module")
def bigquery(_bigquery_process):
    """Emptied after each test file, since the emulator slows down with every table that it holds."""
    with _exported(_bigquery_process) as emulator:
        yield emulator
        emulator.delete_datasets()


@pytest.fixture
def faults(bigquery, monkeypatch):
    from tests.write_faults import failing_writes

    with failing_writes(bigquery, monkeypatch) as pending:
        yield pending


@pytest.fixture(scope="session")
def pubsub(tmp_path_factory):
    with emulators.pubsub_emulator(tmp_path_factory.mktemp("pubsub")) as emulator, _exported(emulator):
        yield emulator


@pytest.fixture
def bucket(monkeypatch):
    """The objects of the Cloud Storage bucket `b`, by name."""
    with cloud_storage.serving() as (endpoint, objects):
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", endpoint)
        yield objects


@pytest.fixture(params=["duckdb", "bigquery"])
def address(request, tmp_path):
    """Where a new store can be made. A test that takes this runs on both kinds."""
    if request.param == "duckdb":
        return str(tmp_path / "store.duckdb")
    return f"bq://{request.getfixturevalue('bigquery').dataset()}"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def eventgate(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder: `eventgate("status", "--json").json`."""
    from eventgate_ops.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return Outcome(status, *capsys.readouterr())

    return run


def pytest_make_parametrize_id(val, argname):
    """Bytes make unreadable ids, and gzip's hold the time, on which parallel workers would disagree."""
    return argname if isinstance(val, bytes) else None
