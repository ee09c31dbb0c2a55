"""The log's hashes. An entry's is the SHA-256 of the previous one followed by the SHA-256 of its body.

So the way from one entry to a later head can be shown by digests alone, without the bodies in between.
"""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Head:
    """An entry's place and hash, which pin all that went before."""

    sequence: int
    hash: str

    def after(self, body: str) -> "Head":
        return self.after_digest(digest(body))

    def after_digest(self, body_digest: bytes) -> "Head":
        return Head(self.sequence + 1, hashlib.sha256(bytes.fromhex(self.hash) + body_digest).hexdigest())


FIRST_HEAD = Head(0, "0" * 64)


def digest(body: str) -> bytes:
    return hashlib.sha256(body.encode()).digest()


def commitment(salt: bytes, value: bytes) -> str:
    """Shows later that a value was fixed by now, and until then tells nothing of it."""
    return hashlib.sha256(salt + value).hexdigest()
