"""Why no record of a file can be read, and what to do about it."""

from eventgate.contract.reasons import CSV_ENCODING, CSV_QUOTE, MAX_DEPTH, SIZE
from eventgate.contract.spec import FilesSpec
from eventgate.formats.files import Sample
from eventgate.formats.payloads.csv_text import split_rows
from eventgate.formats.payloads.json_payload import read_payload
from eventgate.support import strict_json
from eventgate.support.arrays import flat


def why_unreadable(sample: Sample, files: FilesSpec) -> str:
    if sample.file.advice:
        return sample.file.advice
    if not len(sample.records):
        return f"it has {'a header and ' * bool(sample.header)}no records; give a file with a few"
    first, line = flat(sample.records["payload"])[:1], sample.records["line"][0].as_py()
    where = f"no record can be read: {'line' if sample.kind in ('lines', 'csv') else 'row'} {line}"
    if layout := sample.file.csv:
        _, faults = split_rows(first, layout.settings, files)
        if faults[CSV_ENCODING][0]:
            return f"{where} is not {files.encoding} text; give --encoding"
        cells = layout.dialect.split(first[0].as_py().decode(layout.encoding))
        if faults[CSV_QUOTE][0] or not cells:
            return f"{where} has a quote that does not close its cell; give --quote none, or --escape '\\'"
        fix = "name every column with --columns, or give --delimiter"
        if any(cell.startswith(" ") and cell.lstrip().startswith(files.quote) for cell in cells):
            fix = "a quote after a space encloses nothing, so export the file without a space after each delimiter"
        return f"{where} has {len(cells)} cells, and the header {len(layout.header)}; {fix}"
    if sample.kind == "avro":
        return f"{where} does not decode; export the file again"
    if read_payload(first[0].as_py()) is SIZE:
        return f"{where} is nested deeper than {MAX_DEPTH}; flatten it"
    try:
        first[0].as_py().decode()
        strict_json.loads(first[0].as_py())
    except UnicodeError:
        return f"{where} is not UTF-8; give --encoding"
    except ValueError as error:
        cause = strict_json.cause_of(error)
        return f"{where} is not strict JSON ({cause}); export it again or, if it is CSV, name it .csv"
    return f"{where} is JSON, but not an object; write each record as an object with keys"
