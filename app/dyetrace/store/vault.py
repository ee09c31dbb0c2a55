"""Keeps every secret key in SQL, wrapped by a secret that is not in the database."""

import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError
from dyetrace.settings import SHORTEST_SECRET
from dyetrace.store.blobs import write_private
from dyetrace.store.tables import WrappedKey

KEY_BYTES = 32
NONCE_BYTES = 12
SIGNING, LINKS = "signing", "links"  # the deployment's own keys, made at its first start


class Vault:
    def __init__(self, secret: str) -> None:
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"dyetrace key wrapping").derive(secret.encode()))

    def add(self, session: Session, owner: str, key: bytes | None = None) -> bytes:
        """Keep a key, by default a new one."""
        # A process that was left running when the secret changed would wrap a key that nothing can open.
        self.key(session, SIGNING)
        key = key or new_key()
        session.add(WrappedKey(owner=owner, wrapped=self.wrapped(owner, key)))
        return key

    def key(self, session: Session, owner: str) -> bytes:
        wrapped = session.get_one(WrappedKey, owner).wrapped
        try:
            return self._cipher.decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], owner.encode())
        except InvalidTag:
            raise SetupError(
                "The secret is not the one that this deployment's keys are wrapped with. Start dyetrace with"
                " the right one, in DYETRACE_SECRET or in the data folder's file `secret`."
            ) from None

    def remove(self, session: Session, owner: str) -> None:
        session.execute(delete(WrappedKey).filter_by(owner=owner))

    def hand_over(self, session: Session, successor: "Vault") -> None:
        """Wrap every key anew, with another vault's secret."""
        for row in session.scalars(select(WrappedKey)).all():
            row.wrapped = successor.wrapped(row.owner, self.key(session, row.owner))

    def wrapped(self, owner: str, key: bytes) -> bytes:
        """Encrypted so that it opens only for the same owner."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, key, owner.encode())


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def new_secret() -> str:
    return secrets.token_urlsafe(KEY_BYTES)


def open_vault(session: Session, secret: str | None, secret_file: Path | None) -> Vault:
    """Open with the given secret or else the file's. A secret is made only for an empty database."""
    is_new = session.get(WrappedKey, SIGNING) is None
    if not secret:
        if secret_file and is_new and not secret_file.exists():
            write_private(secret_file, new_secret())
        if not secret_file or not secret_file.exists():
            remedy = f"Restore {secret_file} or set" if secret_file else "With a shared database, set"
            raise SetupError(
                f"The secret that wraps this deployment's keys is missing. {remedy} DYETRACE_SECRET: without"
                " it, no copy can be rendered or traced."
            )
        secret = secret_file.read_text().strip()
        if len(secret) < SHORTEST_SECRET:
            raise SetupError(
                f"The secret in {secret_file} is too short. Restore it, or at a first start delete it."
            )
    vault = Vault(secret)
    if is_new:
        session.add_all(
            WrappedKey(owner=own, wrapped=vault.wrapped(own, new_key())) for own in (SIGNING, LINKS)
        )
    try:
        vault.key(session, SIGNING)
    except SetupError as error:
        if secret_file and (pending := secret_file.with_suffix(".new")).exists():
            raise SetupError(f"{error} A rotation was broken off: the secret may be in {pending}.") from None
        raise
    return vault
