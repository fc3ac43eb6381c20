"""Contracts: one YAML file that says what a valid record is."""

from eventgate.contract.loading import load_contract, parse_contract
from eventgate.contract.model import Contract, Field

__all__ = ["Contract", "Field", "load_contract", "parse_contract"]
