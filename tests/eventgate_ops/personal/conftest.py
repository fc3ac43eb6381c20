import pytest

from tests.eventgate_ops.personal.customers import PLAIN, PROTECTED, SECRET


@pytest.fixture(autouse=True)
def _contracts_and_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTGATE_SECRET", SECRET)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.yaml").write_text(PLAIN)
    (tmp_path / "protected.yaml").write_text(PROTECTED)
