"""Ed25519 signatures: on a whole ZIP file, and on a short statement."""

import hashlib
import re
from pathlib import Path
from zipfile import ZipFile

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from dyetrace.errors import UnusableInputError

# The signature ends the ZIP's comment and covers every byte before it, including the ZIP's headers.
LABEL = b"dyetrace evidence 1 "
SIGNATURE_DIGITS = 128
COMMENT = re.compile(re.escape(LABEL) + rb"([0-9a-f]{64}) ([0-9a-f]{128})")
COMMENT_BYTES = len(LABEL) + 64 + 1 + SIGNATURE_DIGITS
READ_BYTES = 2**20


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._key.public_key()

    def sign(self, statement: str) -> str:
        return self._key.sign(statement.encode()).hex()

    def seal(self, archive: Path) -> None:
        with ZipFile(archive, "a") as opened:
            opened.comment = (
                LABEL + self.public_key.public_bytes_raw().hex().encode() + b" " + b"0" * SIGNATURE_DIGITS
            )
        signature = self.sign(_statement(archive))
        with archive.open("r+b") as file:
            file.seek(-SIGNATURE_DIGITS, 2)
            file.write(signature.encode())


def sealed_by(archive: Path) -> Ed25519PublicKey:
    """The key that signed the archive as it is now."""
    with archive.open("rb") as file:
        file.seek(max(0, archive.stat().st_size - COMMENT_BYTES))
        comment = COMMENT.fullmatch(file.read())
    if not comment:
        raise UnusableInputError(
            "The file has no signature. It is not dyetrace evidence, or it was changed or zipped anew."
        )
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(comment[1].decode()))
    try:
        key.verify(bytes.fromhex(comment[2].decode()), _statement(archive).encode())
    except InvalidSignature:
        raise UnusableInputError(
            "The signature does not hold: the file was changed after it was signed."
        ) from None
    return key


def fingerprint(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()


def as_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def _statement(archive: Path) -> str:
    digest, signed = hashlib.sha256(), archive.stat().st_size - SIGNATURE_DIGITS
    with archive.open("rb") as file:
        for position in range(0, signed, READ_BYTES):
            digest.update(file.read(min(READ_BYTES, signed - position)))
    return LABEL.decode() + digest.hexdigest()
