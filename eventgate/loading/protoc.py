"""Compiles .proto files with the compiler that grpcio-tools brings."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from eventgate.support.errors import InvalidInput, RunFailed

_PROBLEM = re.compile(r"[^:]+\.proto:", re.IGNORECASE)
"""The other lines are the compiler's own log."""


def compile_proto(name: str, texts: Mapping[str, str]) -> bytes:
    """The descriptor set of the file `name`. `texts` has it and its imports, other than Google's, by name."""
    with tempfile.TemporaryDirectory() as temporary:
        sources, output = Path(temporary, "sources"), Path(temporary, "descriptors")
        for file, text in texts.items():
            (sources / file).parent.mkdir(parents=True, exist_ok=True)
            (sources / file).write_text(text, "utf-8")
        arguments = ["-I.", f"-Igoogle={_common_protos()}", "--include_imports", f"-o{output}", f"./{name}"]
        # In this process, the compiler would write its errors straight to the command's standard error.
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *arguments]
        done = subprocess.run(command, cwd=sources, capture_output=True, text=True, errors="replace")
        if not done.returncode:
            return output.read_bytes()
    problems = [line for line in done.stderr.splitlines() if _PROBLEM.match(line) and "warning:" not in line]
    if not problems:
        raise RunFailed(f"the Protobuf compiler failed ({done.stderr.strip()[-200:]}); install grpcio-tools again")
    raise InvalidInput(f"{problems[0].rstrip('.')}; correct the schema, or put what it imports beside it")


def _common_protos() -> Path:
    """Where googleapis-common-protos keeps google/type/date.proto and its like."""
    module = find_spec("google.type.date_pb2")
    assert module and module.origin
    return Path(module.origin).parents[1]
