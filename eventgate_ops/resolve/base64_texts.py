"""Bytes are stored as Base64: an Avro or Parquet value, and a Protobuf field that its schema lacks."""

import binascii

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventgate.support.arrays import flat, mask, matches

_BASE64 = r"(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)"
_UNKNOWN_FIELD = r'"#[0-9]+":\['


def with_base64_decoded(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each value, followed by what it stands for if it is Base64, or by what its JSON strings do.

    Any id of the right length decodes, and a short value would turn up in such noise. So only text counts, except
    beside an unknown Protobuf field, which may be a whole message.
    """
    data = flat(column).cast(pa.binary())
    rows, strings = _strings_in(data)
    different = strings.dictionary_encode()
    is_base64 = matches(different.dictionary, _BASE64)
    decoded = list(map(binascii.a2b_base64, different.dictionary.filter(is_base64).to_pylist()))
    is_text = np.array([one.decode(errors="ignore").encode() == one for one in decoded], bool)
    kept = is_base64[indices := different.indices.to_numpy()]
    rows, places = rows[kept], (is_base64.cumsum() - 1)[indices[kept]]
    kept = is_text[places] | mask(pc.match_substring_regex(data, _UNKNOWN_FIELD))[rows]
    if not kept.any():
        return data
    offsets = rows[kept].searchsorted(np.arange(len(data) + 1))
    by_row = pa.ListArray.from_arrays(offsets, pa.array(decoded, pa.binary()).take(places[kept]))
    joined = pc.binary_join_element_wise(data, pc.binary_join(by_row, b"\n"), b"\n")
    return pc.if_else(np.diff(offsets) > 0, joined, data)


def _strings_in(data: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """What stands between quotes, is no key, and has a length that Base64 can have; each with its row."""
    split = pc.split_pattern(data, '"')
    rows, pieces = pc.list_parent_indices(split).to_numpy(), split.flatten()
    is_key = np.zeros(len(pieces), bool)
    is_key[:-1] = mask(pc.starts_with(pieces, ":"))[1:] & (rows[:-1] == rows[1:])
    lengths = pc.binary_length(pieces).to_numpy()
    kept = (lengths > 0) & (lengths % 4 == 0) & ~is_key
    return rows[kept], pieces.filter(kept)
