"""The log's hashes. An entry's is the SHA-256 of the previous one followed by the SHA-256 of its body.

So the chain from one entry to a later one can be checked from digests alone, without the bodies in between.
"""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Head:
    """An entry's sequence number and hash. The hash depends on every earlier entry."""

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
    """A salted hash commitment: it hides the value until the salt is revealed, and then proves it."""
    return hashlib.sha256(salt + value).hexdigest()
