"""The RUN team's work on a store. Each function returns plain data, for the commands and the console alike."""
