"""Drafts a contract from a file of records."""

from eventgate_ops.authoring.infer.draft import Draft, infer_contract

__all__ = ["Draft", "infer_contract"]
