"""What an erasure has to do after its commit. The audit says that this is owed, until it says that it is done."""

import json
from contextlib import suppress

from eventgate.store import Store
from eventgate.store.questions.audit import PURGE
from eventgate.support import locations
from eventgate.support.errors import RunFailed
from eventgate.support.scratch import sweep_abandoned


def purge(store: Store, actor: str) -> list[str]:
    """For every erasure that is owed one, whichever command made it. Gives their references."""
    sweep_abandoned()
    owed = store.audit.unpurged()
    references = sorted(str(entry["reference"]) for entry in owed)
    if owed:
        try:
            _remove_unused(store, {file for entry in owed for file in entry["detail"]["result"]["evidenceFiles"]})
            store.purge()
        except (OSError, RunFailed) as error:
            raise RunFailed(
                f"{error}; what {', '.join(references)} cleared can still be read, so erase again"
            ) from error
        store.append({"audit": [{"action": PURGE, "actor": actor, "detail": json.dumps({"erasures": references})}]})
    return references


def _remove_unused(store: Store, files: set[str]) -> None:
    for location in files and files - store.erasure.files_in_use(sorted(files)):
        with suppress(FileNotFoundError), locations.open_read(location):
            locations.remove(location)
