"""Starts the longest test files first, so that no worker ends alone on one."""

# Files and folders whose tests start pipelines, servers or many examples. The others follow.
LONGEST = (
    "tests/pipeline/test_installed.py",
    "tests/model/",
    "tests/test_recipes.py",
    "tests/transforms/",
    "tests/eventgate_ops/ingest/",
    "tests/pipeline/",
    "tests/eventgate_ops/resolve/",
    "tests/eventgate_ops/console/",
    "tests/eventgate/store/",
    "tests/eventgate/checking/",
)


def place(test):
    return next((place for place, start in enumerate(LONGEST) if test.nodeid.startswith(start)), len(LONGEST))
