"""Downloads that the first release counted in bytes still count once they are counted in windows."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from dyetrace.errors import GoneError
from dyetrace.services.delivery import windows
from dyetrace.services.delivery.activity import Visitor
from dyetrace.services.delivery.deliveries import Delivery
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Activity, Link, Webhook

SIZE = 5000


@pytest.mark.parametrize("sent", [2000, SIZE])
def test_a_count_is_kept_and_only_an_unfinished_download_goes_on(tmp_path, sent):
    data = shutil.copytree(Path(__file__).with_name("v1") / "data", tmp_path / "data")
    with closing(sqlite3.connect(data / "dyetrace.sqlite")) as released, released:
        link_id, copy_id, workspace_id = released.execute(
            "SELECT id, copy_id, workspace_id FROM links"
        ).fetchone()
        fetch = {"at": "2020-01-01T00:00:00+00:00", "content_type": "audio/flac", "copy_id": copy_id}
        body = json.dumps(fetch | {"event": "copy.fetched", "link_id": link_id, "size": SIZE})
        released.execute("UPDATE links SET max_downloads = 2")
        released.execute(
            "INSERT INTO allowances VALUES (?, ?, 2, ?, 1)", (link_id, copy_id, 2 * SIZE - 1 - sent)
        )
        released.execute("INSERT INTO log VALUES (?, 9999, ?, ?, ?)", (workspace_id, copy_id, body, "0" * 64))
    store = open_store(Settings.model_construct(data_dir=data))
    transfer = windows.Transfer(
        store, link_id, copy_id, {copy_id: "txt"}, Delivery("a", "", "", SIZE, "", None), Visitor()
    )
    if sent < SIZE:
        transfer.begin(range(sent, SIZE))
    else:
        with pytest.raises(GoneError, match="used up"):
            transfer.begin(range(SIZE))
    with store.database.reading() as session:
        assert [window.number for window in session.get(Link, link_id).windows] == [2]


def test_earlier_downloads_become_activity_and_a_webhook_hears_of_nothing_new(tmp_path):
    data = shutil.copytree(Path(__file__).with_name("v1") / "data", tmp_path / "data")
    with closing(sqlite3.connect(data / "dyetrace.sqlite")) as released, released:
        link_id, copy_id, workspace_id = released.execute(
            "SELECT id, copy_id, workspace_id FROM links"
        ).fetchone()
        fetch = {
            "event": "copy.fetched",
            "content_type": "audio/flac",
            "copy_id": copy_id,
            "link_id": link_id,
            "size": SIZE,
        }
        for number, time in enumerate(["01T00:00", "01T00:10", "02T00:00"]):
            body = json.dumps(fetch | {"at": f"2020-01-{time}:00+00:00"})
            released.execute(
                "INSERT INTO log VALUES (?, ?, ?, ?, '')", (workspace_id, 9000 + number, copy_id, body)
            )
        released.execute(
            "INSERT INTO webhooks VALUES ('whk', ?, '2020-01-01 00:00:00', '', NULL)",
            (workspace_id,),
        )
    with open_store(Settings.model_construct(data_dir=data)).database.reading() as session:
        times = session.scalars(
            select(Activity.created_at).filter_by(link_id=link_id).order_by(Activity.id)
        ).all()
        assert [f"{time:%d %H:%M}" for time in times if time.year == 2020] == ["01 00:00", "02 00:00"]
        assert session.get(Link, link_id).opened_at == times[0]
        assert session.get(Webhook, "whk").events == ["asset", "trace", "mark", "detection"]
