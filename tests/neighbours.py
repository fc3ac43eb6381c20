"""pandas, Polars and dbt, which `make neighbours` installs apart from the rest."""

import os
import subprocess
import sys

import pytest

from tests.emulators import TOOLS
from tests.support import ROOT


def _installed(name):
    if not (TOOLS / name / "installed").exists():
        pytest.skip(f"{name} is not installed; run `make neighbours`")
    return TOOLS / name


def python_with_frames(*arguments, cwd=ROOT):
    """The output of a Python that can import pandas and Polars."""
    env = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{_installed('frames')}"}
    result = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-3000:]
    return result.stdout


def shell(script, *, with_dbt=False):
    """Runs lines of shell here, with this checkout's `eventgate`. dbt sends and fetches nothing."""
    folders = [os.path.dirname(sys.executable), *([_installed("dbt") / "bin"] if with_dbt else []), os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, folders)), "PYTHONPATH": str(ROOT)}
    env |= {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
    return subprocess.run(["bash", "-ec", script], env=os.environ | env, capture_output=True, text=True)
