"""The data folder: who may use it, and the files that say what it is."""

import os
import re
from contextlib import suppress
from pathlib import Path

from dyetrace.errors import SetupError
from dyetrace.settings import Settings

PRIVATE_UMASK = 0o077
MANIFEST = "manifest.json"
"""Only a finished backup has this file."""
MARKER = "deployment.txt"
"""Written once the folder's SQLite database is set up, so that its loss is not taken for a first start."""
MARKER_TEXT = "This folder holds a dyetrace deployment. Back it up.\nEntries in its logs: {:<20}\n"


def prepare(settings: Settings) -> None:
    """Make the folder if it is new. Refuse one that this user cannot write, or would spoil for its owner."""
    folder = settings.data_dir.resolve()
    os.umask(PRIVATE_UMASK)  # the folder may be one that others can list, and it holds masters
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_backup(settings):
            raise SetupError(f"{folder} is a backup. `dyetrace restore` it into a new data folder.")
        written = [path for path in (settings.sqlite_file, folder / "scratch", folder) if path.exists()]
    except OSError as error:
        raise SetupError(f"{folder} cannot serve as the data folder: {error.strerror}.") from error
    if os.geteuid() == 0 and (owner := written[0].stat().st_uid):
        raise SetupError(
            f"{folder} belongs to user {owner}, who could not read the files that root makes there. Run the"
            f" command as that user, such as with `sudo -u '#{owner}'`."
        )
    for path in written:
        if not os.access(path, os.R_OK | os.W_OK):
            raise SetupError(
                f"{path} is read-only for this user, and dyetrace logs all that it does there. Run the"
                " command as the folder's owner, or on a copy that may be written."
            )


def mark_as_set_up(settings: Settings) -> None:
    if not settings.database_url and not is_set_up(settings.data_dir):
        (settings.data_dir / MARKER).write_text(MARKER_TEXT.format(0))


def note_log_length(folder: Path, entries: int) -> None:
    """Call this after the commit, so that the marker may lag behind the database but never leads it."""
    with suppress(OSError), (folder / MARKER).open("r+") as marker:
        marker.write(MARKER_TEXT.format(entries))


def require_log_length(folder: Path, entries: int) -> None:
    """SQLite silently drops the commits in a write-ahead log that was lost or damaged after a crash."""
    noted = re.search(rb"\d+", (folder / MARKER).read_bytes()) if is_set_up(folder) else None
    if noted and (lost := int(noted[0]) - entries) > 0:
        raise SetupError(
            f"The database has lost its last {lost:,} log entries, and any copies that they issued: its file"
            f" ending in -wal is missing or damaged, or it is an earlier copy. Put the files back. To go on"
            f" without those entries, `dyetrace restore` {folder} or a backup into a new data folder."
        )


def is_set_up(folder: Path) -> bool:
    return (folder / MARKER).exists()


def is_backup(settings: Settings) -> bool:
    folder = settings.data_dir
    return (folder / MANIFEST).exists() and settings.sqlite_file.exists() and not is_set_up(folder)
