"""Why a change was not made. The texts are for the commands; the console words the same facts for its forms."""

from eventgate.store.questions.audit import AuditEntry
from eventgate.support.errors import InvalidInput


class ReferenceUsed(InvalidInput):
    def __init__(self, first: AuditEntry) -> None:
        super().__init__(
            f"the reference {first['reference']} was used for another set, in {first['actor']}'s "
            f"{first['action']} of {first['at']:%Y-%m-%d %H:%M:%S}Z; give a new --reference"
        )
        self.first = first


class SetChanged(InvalidInput):
    def __init__(self) -> None:
        super().__init__("the set has changed since that preview, so nothing was done; preview it again")


class AlreadySettled(InvalidInput):
    def __init__(self, record_id: str, state: str) -> None:
        super().__init__(
            f"the state of record {record_id} is already {state}; `eventgate evidence {record_id}` says more"
        )
        self.record_id, self.state = record_id, state
