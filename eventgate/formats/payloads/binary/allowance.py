"""Bounds the values that a payload gets for free: Avro's of no bytes, and the zeros that Protobuf leaves out."""

import threading


class TooLarge(ValueError):
    """The payload stands for more values, or for deeper ones, than a record may have."""


class Allowance(threading.local):
    """For the payload that this thread is decoding."""

    left = 0

    def renew(self, size: int) -> None:
        self.left = 1000 + size + min(256 * size, 2_000_000)

    def spend(self, values: int) -> None:
        self.left -= values
        if self.left < 0:
            raise TooLarge
