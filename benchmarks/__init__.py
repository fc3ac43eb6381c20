"""What `make bench` runs. Each module has a `measure` that gives rows of the results table."""
