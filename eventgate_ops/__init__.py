"""The RUN team's side: command line, console, replay, reconciliation and drift."""
