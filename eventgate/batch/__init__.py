"""The steps of a run over files, as plain functions. Workers share nothing but the staging folder and the store."""
