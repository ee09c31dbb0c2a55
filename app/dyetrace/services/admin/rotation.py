"""Replacing the marking keys and the wrapping secret. What was made before is still read."""

import re

from sqlalchemy import select

from dyetrace.errors import SetupError
from dyetrace.services.marks.marks import add_key
from dyetrace.store import locks
from dyetrace.store.blobs import write_private
from dyetrace.store.opening import Store, exclusively, reopened
from dyetrace.store.tables import Workspace
from dyetrace.store.vault import Vault, damaged_key, new_secret, pending_secret_file

FIT_FOR_A_FILE = re.compile("[!-~][ -~]*[!-~]")  # it reads back the same, in any locale


def rotate_marking_keys(store: Store, workspace_id: str | None = None) -> None:
    """Of one workspace, or of all."""
    with exclusively(store) as store, store.database.writing() as session:
        for each in [workspace_id] if workspace_id else session.scalars(select(Workspace.id)).all():
            add_key(store, session, each)


def rotate_secret(store: Store) -> list[str]:
    """Wrap every key with DYETRACE_NEW_SECRET, or else with a new random secret. Names any damaged keys.

    The one commit decides which secret is in force. Both are on disk by then, and `open_vault` picks.
    """
    settings, given = store.settings, store.settings.new_secret
    if settings.secret and not given:
        raise SetupError("Set DYETRACE_NEW_SECRET to the secret that is to replace DYETRACE_SECRET.")
    secret = given.get_secret_value() if given else new_secret()
    if not settings.secret and not FIT_FOR_A_FILE.fullmatch(secret):
        raise SetupError("DYETRACE_NEW_SECRET must be one line of ASCII, with no space at either end.")
    with exclusively(store) as store, locks.no_service(store.database):
        with store.database.writing() as session:
            if not settings.secret:
                write_private(pending_secret_file(settings), secret)
            damaged = store.vault.rewrap(session, Vault(secret))
        reopened(store)
        store.database.shed_history()
    return [damaged_key(owner) for owner in damaged]
