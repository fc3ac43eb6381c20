"""Files of records: JSON Lines, JSON documents, CSV, Parquet and Avro, plain or gzipped, local or in Cloud Storage."""

from eventgate.formats.files.finding import find_files
from eventgate.formats.files.planning import plan_file
from eventgate.formats.files.reading import read_split
from eventgate.formats.files.sampling import Sample, file_columns, sample_file
from eventgate.formats.files.splits import InputFile, Split

__all__ = ["InputFile", "Sample", "Split", "file_columns", "find_files", "plan_file", "read_split", "sample_file"]
