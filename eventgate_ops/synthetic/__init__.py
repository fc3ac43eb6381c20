"""Synthetic messages for any contract, with duplicates, conflicts and faults whose counts are known."""
