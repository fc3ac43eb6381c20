"""What a contract's secret does. What it makes is stored, so the keys and the layouts never change.

HKDF-SHA-256 derives a key for each purpose. A sealed value is a mark, a random nonce, and AES-256-GCM-SIV of the bytes
with their record's id as associated data. Unlike plain GCM, that mode takes far more than 2^32 values under one key.
"""

import binascii
import functools
import hmac
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from eventgate.support.errors import RunFailed
from eventgate.support.secret_sources import secret_text

if TYPE_CHECKING:
    import pyarrow as pa

_NONCE = 12
_BEFORE, _AFTER = '{"sealed":"', '"}'
SEALED_TEXT = _BEFORE + "ZWdz"
"""How sealed JSON text begins, whatever the secret."""


class NoSecret:
    """For a contract without one: nothing is sealed, and hashes of content are plain."""

    check: str | None = None
    """Tells one secret from another. A store keeps it."""
    reference: str | None = None

    def keyed(self, digest: str) -> str:
        """For a hash of raw content, in hex: one of that length, or 64 digits, that says nothing without the secret."""
        return digest

    def keyed_each(self, digests: "pa.Array") -> "pa.Array":
        return digests

    def seal(self, data: bytes, owner: str) -> bytes:
        return data

    def unseal(self, data: bytes, owner: str) -> bytes:
        """What was stored before the store had a secret comes back as it is."""
        return data

    def seal_each(self, values: "pa.Array", record_ids: "pa.Array") -> "pa.Array":
        """Of bytes, or of JSON text, which stays JSON. Nulls stay."""
        return values

    def unseal_each(self, values: "pa.Array", record_ids: "pa.Array") -> "pa.Array":
        return values

    def unseal_columns(self, rows: "pa.Table", *names: str) -> "pa.Table":
        """Those of the columns that the rows have. They also have `record_id` or `_record_id`."""
        return rows


NO_SECRET = NoSecret()


class Secret(NoSecret):
    def __init__(self, reference: str, text: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESGCMSIV
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        def key(purpose: str) -> bytes:
            return HKDF(SHA256(), 32, salt=None, info=f"eventgate {purpose} v1".encode()).derive(text)

        self.reference, check = reference, key("check")[:16]
        self.check, self._mark = check.hex(), b"egs1" + check[:8]
        # The mark is 12 bytes, so its Base64 begins that of any sealed value.
        self._text_mark = _BEFORE + binascii.b2a_base64(self._mark, newline=False).decode()
        self._for_values, self._for_content = key("values"), key("content")
        self._cipher = AESGCMSIV(key("sealing"))
        self._for_staging = AESGCM(key("staging"))  # for few and large pieces, at which it is six times as fast

    def __reduce__(self) -> NoReturn:
        raise TypeError("a secret is never shipped; ship its reference")

    def hash_each(self, texts: "pa.Array") -> "pa.Array":
        """HMAC-SHA-256 in hex. Nulls stay."""
        return _hmacs(self._for_values, texts)

    def keyed(self, digest: str) -> str:
        return hmac.digest(self._for_content, digest.encode(), "sha256").hex()[: len(digest)]

    def keyed_each(self, digests: "pa.Array") -> "pa.Array":
        """Of SHA-256 hashes."""
        return _hmacs(self._for_content, digests)

    def seal(self, data: bytes, owner: str) -> bytes:
        nonce = os.urandom(_NONCE)
        return self._mark + nonce + self._cipher.encrypt(nonce, data, owner.encode())

    def unseal(self, data: bytes, owner: str) -> bytes:
        return self._decrypted(self._cipher, data[len(self._mark) :], owner) if data.startswith(self._mark) else data

    def seal_staged(self, data: "pa.Buffer") -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._for_staging.encrypt(nonce, memoryview(data).cast("B"), b"a staged file")

    def unseal_staged(self, data: "pa.Buffer") -> bytes:
        return self._decrypted(self._for_staging, memoryview(data).cast("B"), "a staged file")

    def _decrypted(self, cipher: Any, data: bytes | memoryview, owner: str) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return cipher.decrypt(data[:_NONCE], data[_NONCE:], owner.encode())
        except (InvalidTag, ValueError):
            raise RunFailed(f"what was sealed for {owner} has been altered, and cannot be read") from None

    def seal_each(self, values: "pa.Array", record_ids: "pa.Array") -> "pa.Array":
        import pyarrow as pa
        import pyarrow.compute as pc

        from eventgate.support.arrays import fixed_width

        def sealed(datas: list[bytes], owners: list[bytes]) -> list[bytes]:
            nonces = fixed_width(os.urandom(_NONCE * len(datas)), _NONCE)
            bodies = pa.array(map(self._cipher.encrypt, nonces.to_pylist(), datas, owners), pa.binary())
            every = pc.binary_join_element_wise(self._mark, nonces, bodies, b"").to_pylist()
            return list(map(functools.partial(binascii.b2a_base64, newline=False), every)) if is_text else every

        is_text = pa.types.is_string(values.type)
        result = _changed(values, record_ids, values.is_valid(), sealed)
        return pc.binary_join_element_wise(_BEFORE, result, _AFTER, "") if is_text else result

    def unseal_each(self, values: "pa.Array", record_ids: "pa.Array") -> "pa.Array":
        import pyarrow as pa
        import pyarrow.compute as pc

        def unsealed(data: bytes, owner: bytes) -> bytes:
            try:
                data = binascii.a2b_base64(data[len(_BEFORE) : -len(_AFTER)]) if is_text else data
            except binascii.Error:
                data = self._mark
            return self.unseal(data, owner.decode())

        is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
        values = values.cast(pa.string() if is_text else pa.binary())
        mark = self._text_mark.encode() if is_text else self._mark
        sealed = pc.equal(pc.binary_slice(values.view(pa.binary()), 0, len(mark)), mark).fill_null(False)
        return _changed(values, record_ids, sealed, lambda datas, owners: list(map(unsealed, datas, owners)))

    def unseal_columns(self, rows: "pa.Table", *names: str) -> "pa.Table":
        from eventgate.support.arrays import flat

        ids = flat(rows["_record_id" if "_record_id" in rows.column_names else "record_id"])
        for name in (name for name in names if name in rows.column_names):
            rows = rows.set_column(rows.schema.get_field_index(name), name, self.unseal_each(flat(rows[name]), ids))
        return rows


def _changed(
    values: "pa.Array", record_ids: "pa.Array", rows: "pa.Array", change: Callable[[list[bytes], list[bytes]], Any]
) -> "pa.Array":
    import pyarrow as pa
    import pyarrow.compute as pc

    if not rows.true_count:
        return values
    chosen = (one.filter(rows).cast(pa.binary()).to_pylist() for one in (values, record_ids))
    return pc.replace_with_mask(values, rows, pa.array(change(*chosen), pa.binary()).view(values.type))


def _hmacs(key: bytes, texts: "pa.Array") -> "pa.Array":
    import pyarrow as pa

    from eventgate.support.arrays import fixed_width, nulls
    from eventgate.support.hashes import hmac_of_each

    return fixed_width(hmac_of_each(key, texts.fill_null("")).hex().encode(), 64, ~nulls(texts)).view(pa.string())


def read_secret(reference: str | None) -> NoSecret:
    """Raises InvalidInput if it cannot be had."""
    return required_secret(reference) if reference else NO_SECRET


def required_secret(reference: str) -> Secret:
    return _derived(reference, secret_text(reference))


_derived = functools.lru_cache(maxsize=8)(Secret)
