"""Formats that people give by mistake, known by their first bytes."""

from eventgate.support.errors import InvalidInput

_ADVICE = {
    b"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ\x00": "compressed with xz; unpack it, or use gzip",
    b"BZh91AY&SY": "compressed with bzip2; unpack it, or use gzip",
    b"%PDF-": "a PDF; export the data as CSV",
}


def refuse_other_formats(source: str, head: bytes) -> None:
    for magic, advice in _ADVICE.items():
        if head.startswith(magic):
            raise InvalidInput(f"{source}: this is {advice}")
