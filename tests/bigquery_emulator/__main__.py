"""Takes the options of `local-bigquery`."""

import gc
import os
import sys

gc.disable()  # importing makes many objects and little garbage
# It is not installed, and DuckDB would search the path for it at every parameter.
sys.modules["pandas"] = None

from local_bigquery import cli  # noqa: E402

from . import catalog_cache, conflicts, jobs, recording, storage  # noqa: E402

storage.keep_in_memory()
catalog_cache.install()
conflicts.word_as_bigquery()
jobs.keep_in_memory()
if path := os.environ.get("SQL_LOG"):
    recording.record_to(path)
gc.freeze()
gc.enable()
cli.main()
