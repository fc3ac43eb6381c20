"""The rules of the gate: contracts, checks, verdicts, tables and stores. Nothing here imports Beam."""

from eventgate.contract import Contract
from eventgate.in_memory import Gated, gate
from eventgate.loading import load_contract
from eventgate.support.errors import InvalidInput, RunFailed

__version__ = "0.1.0"
__all__ = ["Contract", "Gated", "InvalidInput", "RunFailed", "gate", "load_contract"]
