"""Keeps every secret key in SQL, wrapped by a secret that is not in the database."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError
from dyetrace.settings import SHORTEST_SECRET, Settings
from dyetrace.store.blobs import sync, write_private
from dyetrace.store.tables import Workspace, WrappedKey

KEY_BYTES = 32
NONCE_BYTES = 12
SIGNING, LINKS = "signing", "links"  # the deployment's own keys, made at its first start
WRONG_SECRET = (
    "The secret is not the one that this deployment's keys are wrapped with. Start dyetrace with the right"
    " one, in DYETRACE_SECRET or in the data folder's file `secret`."
)


class Vault:
    def __init__(self, secret: str) -> None:
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"dyetrace key wrapping").derive(secret.encode()))

    def add(self, session: Session, owner: str, key: bytes | None = None) -> bytes:
        """Keep a key, by default a new one."""
        self.require_current(session)  # under an earlier secret, the key could never be opened again
        key = key or new_key()
        session.add(WrappedKey(owner=owner, wrapped=self.wrapped(owner, key)))
        return key

    def key(self, session: Session, owner: str) -> bytes:
        if (row := session.get(WrappedKey, owner)) and (key := self._unwrapped(row.owner, row.wrapped)):
            return key
        self.require_current(session)
        raise SetupError(f"{damaged_key(owner)} Restore a backup that holds it.")

    def remove(self, session: Session, owner: str) -> None:
        session.execute(delete(WrappedKey).filter_by(owner=owner))

    def is_current(self, session: Session) -> bool:
        """Whether its secret is the one in force. One key that opens shows that, as others may be damaged."""
        every = select(WrappedKey.owner, WrappedKey.wrapped)
        return any(
            any(self._unwrapped(*row) for row in session.execute(query).all())
            for query in (every.filter_by(owner=SIGNING), every)
        )

    def require_current(self, session: Session) -> None:
        if not self.is_current(session):
            raise SetupError(WRONG_SECRET)

    def rewrap(self, session: Session, successor: "Vault") -> list[str]:
        """Wrap every key with another vault's secret. Gives the owners of damaged ones, which stay as is."""
        damaged = []
        for row in session.scalars(select(WrappedKey)).all():
            if key := self._unwrapped(row.owner, row.wrapped):
                row.wrapped = successor.wrapped(row.owner, key)
            else:
                damaged.append(row.owner)
        return damaged

    def wrapped(self, owner: str, key: bytes) -> bytes:
        """Encrypted so that it opens only for the same owner."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, key, owner.encode())

    def _unwrapped(self, owner: str, wrapped: bytes) -> bytes | None:
        with suppress(InvalidTag, ValueError):
            return self._cipher.decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], owner.encode())
        return None


def new_key() -> bytes:
    return os.urandom(KEY_BYTES)


def new_secret() -> str:
    return secrets.token_urlsafe(KEY_BYTES)


def damaged_key(owner: str) -> str:
    return f"The key of {owner} is missing or was changed."


def pending_secret_file(settings: Settings) -> Path:
    """Where a rotation puts the new secret before any key depends on it."""
    return settings.secret_file.with_suffix(".new")


def open_vault(session: Session, settings: Settings) -> Vault:
    """Open the vault in a writing transaction. A secret is made only for a new database.

    If a rotation has committed, its new secret is used, and moved into place if it is in a file.
    """
    is_new = not any(session.scalar(select(column).limit(1)) for column in (WrappedKey.owner, Workspace.id))
    vault = Vault(settings.secret.get_secret_value() if settings.secret else _kept_secret(settings, is_new))
    if is_new:
        session.add_all(
            WrappedKey(owner=own, wrapped=vault.wrapped(own, new_key())) for own in (SIGNING, LINKS)
        )
    if vault.is_current(session):
        return vault
    if settings.secret and settings.new_secret:
        vault = Vault(settings.new_secret.get_secret_value())
    elif not settings.secret and (pending := pending_secret_file(settings)).exists():
        (vault := Vault(_read(pending))).require_current(session)
        pending.replace(settings.secret_file)
        sync(pending.parent)
    vault.require_current(session)
    return vault


def _kept_secret(settings: Settings, is_new: bool) -> str:
    # With a shared database, a secret on one machine's disk would be unknown to the others, and lost with it.
    file = None if settings.database_url else settings.secret_file
    if file and is_new and not file.exists():
        write_private(file, new_secret())
    if not file or not file.exists():
        remedy = f"Restore {file} or set" if file else "With a shared database, set"
        raise SetupError(
            f"The secret that wraps this deployment's keys is missing. {remedy} DYETRACE_SECRET: without"
            " it, no copy can be rendered or traced."
        )
    if len(secret := _read(file)) < SHORTEST_SECRET:
        raise SetupError(f"The secret in {file} is too short. Restore it, or at a first start delete it.")
    return secret


def _read(file: Path) -> str:
    return file.read_text(errors="replace").strip()
