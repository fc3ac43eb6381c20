"""Compares two data sets record by record, by identity, with the gate's own parsing."""
