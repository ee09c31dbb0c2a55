"""Wraps keys with a secret that is not in the database."""

import os
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy.orm import Session

from dyetrace.errors import SetupError
from dyetrace.store.blobs import write_private
from dyetrace.store.tables import Deployment

NONCE_BYTES = 12
CHECK_OWNER = "deployment"


class Vault:
    def __init__(self, secret: str) -> None:
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"dyetrace key wrapping").derive(secret.encode()))

    def wrap(self, key: bytes, owner: str) -> bytes:
        """Encrypt a key so that it opens only for the same ``owner``, the id of its row."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, key, owner.encode())

    def unwrap(self, wrapped: bytes, owner: str) -> bytes:
        return self._cipher.decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], owner.encode())


def open_vault(session: Session, secret: str | None, secret_file: Path) -> Vault:
    """Open with the given secret or else the file's. A secret is made only for an empty database."""
    deployment = session.get(Deployment, 1)
    if not secret and not secret_file.exists():
        if deployment:
            raise SetupError(
                f"The secret that wraps this deployment's keys is missing. Restore {secret_file} or set"
                " DYETRACE_SECRET: without it, no copy can be rendered or traced."
            )
        write_private(secret_file, secrets.token_urlsafe(32))
    vault = Vault(secret or secret_file.read_text().strip())
    if not deployment:
        deployment = Deployment(id=1, secret_check=vault.wrap(b"", CHECK_OWNER))
        session.add(deployment)
    try:
        vault.unwrap(deployment.secret_check, CHECK_OWNER)
    except InvalidTag:
        source = "DYETRACE_SECRET" if secret else secret_file
        raise SetupError(
            f"{source} is not the secret that this deployment was first started with. Restore that one."
        ) from None
    return vault
