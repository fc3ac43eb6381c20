"""Schema changes: drift from a contract, differences between versions, and migration of a store."""
