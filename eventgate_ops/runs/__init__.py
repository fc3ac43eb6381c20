"""Failed runs: retried with backoff, then held in a dead-letter state. A failed run is never a bad row."""
