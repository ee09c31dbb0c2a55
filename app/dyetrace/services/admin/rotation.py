"""Replacing the marking keys and the wrapping secret. What was made before is still read."""

from pathlib import Path

from sqlalchemy import select

from dyetrace.errors import SetupError
from dyetrace.services.marks.marks import add_key
from dyetrace.store.blobs import sync, write_private
from dyetrace.store.opening import Store
from dyetrace.store.tables import Workspace
from dyetrace.store.vault import Vault, new_secret


def rotate_marking_keys(store: Store, workspace_id: str | None = None) -> None:
    """Of one workspace, or of all."""
    with store.database.writing() as session:
        for each in [workspace_id] if workspace_id else session.scalars(select(Workspace.id)).all():
            add_key(store, session, each)


def rotate_secret(store: Store) -> Path | None:
    """Wrap every key with DYETRACE_NEW_SECRET, or with a new secret in the file that is returned."""
    settings, given = store.settings, store.settings.new_secret
    if settings.secret and not given:
        raise SetupError("Set DYETRACE_NEW_SECRET to the secret that is to replace DYETRACE_SECRET.")
    secret = given.get_secret_value() if given else new_secret()
    # The new secret is on the disk before any key depends on it, so a crash cannot lose it.
    pending = settings.secret_file.with_suffix(".new")
    with store.database.writing() as session:
        if not settings.secret:
            write_private(pending, secret)
        store.vault.hand_over(session, Vault(secret))
    if settings.secret:
        return None
    pending.replace(settings.secret_file)
    sync(pending.parent)
    return settings.secret_file
