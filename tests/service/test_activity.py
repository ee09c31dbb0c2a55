"""Plays and downloads by link: how they are counted, recorded, exported, erased and announced."""

import csv
import hashlib
import io
import json
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import select, update

from dyetrace.services.assets import assets
from dyetrace.services.delivery import activity, copies, links
from dyetrace.services.delivery.activity import MOST_BROWSERS, Visitor
from dyetrace.services.jobs.run import run_job
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from dyetrace.store.tables import Action, Activity, Link, Wording, now
from tests.servers import Client, created, eventually, refusal
from tests.service.office import template
from tests.service.test_webhooks import receiver

TITLE = '=HYPERLINK("x"), "B"\nside'


@pytest.fixture(scope="module")
def label(service):
    with service.client(service.new_key("a label with activity")) as client:
        yield client


@pytest.fixture(scope="module")
def album(label, tmp_path_factory):
    text = label.register(template(tmp_path_factory.mktemp("text")), title=TITLE)
    return [text, label.register(code_length=2000, title="Code")]


@pytest.fixture
def sent(label, album):
    """Makes a campaign. Gives Ana's link, with the URL of her ``text``."""

    def send(name="ana", **plan):
        campaign = label.campaign(album, recipients=[name, "ben"], **plan)
        [link] = label.everything("/v1/links", campaign_id=campaign["id"], recipient=name)
        [copy] = label.issue(album[0], [name])
        return link | {"text_id": copy["id"], "text": f"{link['url']}/{copy['id']}"}

    return send


def get(url, place=1, **headers):
    """From the loopback address that ends in ``place``."""
    with Client("", None, transport=httpx.HTTPTransport(local_address=f"127.0.0.{place}")) as visitor:
        return visitor.get(url, headers={name.replace("_", "-"): value for name, value in headers.items()})


def rows(label, link, *fields, **filters):
    listed = label.everything("/v1/activity", link_id=link["id"], **filters)
    return [tuple(row[field] for field in fields) for row in listed]


def current(label, link):
    return label.get(f"/v1/links/{link['id']}").json()


def test_a_link_without_downloads_refuses_its_files_and_still_plays(label, sent):
    link = sent(max_downloads=0)
    for url in (link["text"], f"{link['url']}/zip"):
        assert "no downloads" in refusal(get(url), 403)
        assert "no downloads" in refusal(get(url, range="bytes=1-", if_range='"x"'), 403)
    assert get(f"{link['text']}/stream").headers["content-disposition"].startswith("inline")
    assert rows(label, link, "kind") == [("play",)]


def test_only_ones_own_copies_stream_and_a_bare_code_never_does(label, sent, album):
    link = sent(max_downloads=0)
    for copy in (label.issue(album[0], ["ben"])[0], label.issue(album[1], ["ana"])[0]):
        assert refusal(get(f"{link['url']}/{copy['id']}/stream"), 404)


def test_a_play_is_counted_once_and_apart_from_downloads_under_the_link(label, sent):
    link = sent("cleo", max_downloads=1)
    get(link["url"])
    label.head(f"{link['text']}/stream")
    assert (current(label, link)["opened_at"], rows(label, link, "kind")) == (None, [])
    for part in ("0-1", "0-", "3000-", "100-2000"):
        assert get(f"{link['text']}/stream", range=f"bytes={part}").status_code == 206
    assert [current(label, link)[name] for name in ("plays", "downloads")] == [1, 0]
    assert get(link["text"]).status_code == 200
    entries = [json.loads(row["body"]) for row in label.everything("/v1/log", about=link["text_id"])][1:]
    assert [entry["event"] for entry in entries] == ["copy.played", "copy.download_opened", "copy.fetched"]
    assert {(entry["key_id"], entry["link_id"]) for entry in entries} == {(link["id"], link["id"])}
    assert label.everything("/v1/links", campaign_id=link["campaign_id"], opened=True) == [
        current(label, link)
    ]


def test_the_address_is_the_peers_whatever_it_claims_and_stays_out_of_the_log(label, sent):
    link = sent("dora")
    get(f"{link['text']}/stream", 7, x_forwarded_for="192.0.2.1", user_agent="Phone/1")
    get(link["text"], 1, x_forwarded_for="192.0.2.1", user_agent="Laptop/2")
    assert rows(label, link, "address", "browser") == [("127.0.0.7", "Phone/1"), ("127.0.0.1", "Laptop/2")]
    log = json.dumps(label.everything("/v1/log"))
    assert ("127.0.0" in log, "Phone" in log) == (False, False)
    assert label.delete(f"/v1/recipients/{link['recipient_id']}/addresses").status_code == 204
    assert rows(label, link, "kind", "address", "browser") == [("play", None, None), ("download", None, None)]


def test_erasing_a_person_erases_their_addresses(label, sent):
    get((link := sent("erin"))["text"])
    assert label.delete(f"/v1/recipients/{link['recipient_id']}").is_success
    assert rows(label, link, "address", "browser") == [(None, None)]


def test_a_link_that_is_used_from_many_places_is_found_and_replaced(label, sent):
    link = sent("finn", max_downloads=1)
    for place in range(1, 9):
        get(f"{link['text']}/preview", place)  # as mail scanners do
    assert [current(label, link)[name] for name in ("places", "opened_at")] == [0, None]
    [file] = {get(link["text"], place).content for place in (1, 1, 2, 3, 4)}
    assert rows(label, link, "is_repeat", kind="download") == [(False,), (True,), (True,), (True,)]
    [shared] = label.everything("/v1/links", campaign_id=link["campaign_id"], many_places=True)
    assert (shared["id"], shared["places"], shared["many_places"]) == (link["id"], 4, True)

    route, once = f"/v1/links/{link['id']}/replace", {"Idempotency-Key": link["id"]}
    new = created(label.post(route, headers=once))
    assert label.post(route, headers=once).json() == new
    assert "revoked" in refusal(label.post(route), 409)
    assert (new["replaces_id"], new["max_downloads"], new["opened_at"]) == (link["id"], 1, None)
    assert refusal(get(f"{link['text']}/stream"), 410)
    assert get(f"{new['url']}/{link['text_id']}").content == file
    assert len(label.everything("/v1/activity", recipient="finn", kind="download")) == 5
    summary = label.get(f"/v1/campaigns/{link['campaign_id']}/summary").json()
    assert [summary[name] for name in ("recipients", "revoked", "downloaded", "many_places")] == [2, 0, 1, 0]
    assert [asset["downloads"] for asset in summary["assets"]] == [2, 0]


def test_a_script_that_changes_its_name_cannot_swell_the_records(label, sent):
    link = sent()
    for number in range(MOST_BROWSERS + 3):
        label.get(f"{link['text']}/stream", headers={"User-Agent": str(number)})
    assert current(label, link)["plays"] == MOST_BROWSERS


def test_the_export_tells_who_took_which_files_and_keeps_text_as_text(label, sent, service):
    link = sent("@gil")
    get(f"{link['text']}/stream", user_agent="=1+1")
    get(f"{link['url']}/zip", user_agent="Zip")
    route = f"/v1/campaigns/{link['campaign_id']}/activity.csv"
    _, *table = csv.reader(io.StringIO(label.get(route).content.decode("utf-8-sig")))
    assert [row[1:] for row in table] == [
        ["'@gil", "play", f"'{TITLE}", "txt", "127.0.0.1", "'=1+1"],
        ["'@gil", "download, in the ZIP", f"'{TITLE}", "txt", "127.0.0.1", "Zip"],
        ["'@gil", "download, in the ZIP", "Code", "txt", "127.0.0.1", "Zip"],
    ]
    assert rows(label, link, "asset_title", search="code") == [("Code",)]
    with service.client() as stranger:
        assert refusal(stranger.get(route), 404)
        assert stranger.everything("/v1/activity", link_id=link["id"]) == []


def test_a_download_by_key_is_listed_once_under_the_keys_name(label, album):
    [copy] = label.issue(album[1], ["hana"])
    assert label.fetch(copy) == label.fetch(copy)
    [row] = label.everything("/v1/activity", copy_id=copy["id"])
    assert (row["kind"], row["link_id"], row["key_name"]) == ("download", None, "a test")


def test_a_changed_notice_is_asked_for_again_and_each_wording_is_kept(label, sent, service):
    link, hashes = sent(notice="One"), [hashlib.sha256(text).hexdigest() for text in (b"One", b"Two")]
    first, second = (f"{link['url']}/confirmations/{sha256}" for sha256 in hashes)
    assert [label.post(first).status_code, label.post(first).status_code] == [204, 204]
    assert get(link["text"]).status_code == 200
    label.patch(f"/v1/campaigns/{link['campaign_id']}", json={"notice": "Two"})
    assert refusal(get(link["text"]), 403)
    assert "has changed" in refusal(label.post(first), 409)
    label.post(second)
    assert rows(label, link, "notice_sha256", kind="confirm") == [(sha256,) for sha256 in hashes]
    with open_store(Settings.model_construct(data_dir=service.folder)).database.reading() as session:
        assert [session.get(Wording, sha256).text for sha256 in hashes] == ["One", "Two"]


def test_a_closed_campaign_serves_nothing_until_it_is_reopened(label, sent):
    route = f"/v1/campaigns/{(link := sent())['campaign_id']}"
    label.patch(route, json={"closed": True})
    for url in (link["url"], link["text"], f"{link['text']}/stream"):
        assert "closed" in refusal(get(url), 410)
    assert current(label, link)["state"] == "closed"
    label.patch(route, json={"closed": False})
    assert get(link["text"]).status_code == 200


def test_a_campaign_that_would_never_open_is_refused(label):
    plan = {"title": "Late", "expires_at": "2020-01-01T00:00:00Z"}
    assert "is in the past" in refusal(label.post("/v1/campaigns", json=plan), 422)


def test_webhooks_hear_once_of_each_play_and_download_if_they_ask(label, sent):
    link = sent()
    with receiver() as (port, heard), receiver() as (other_port, unheard):
        hooks = [
            created(label.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{each}/"}))
            for each in (other_port, port)
        ]
        label.patch(f"/v1/webhooks/{hooks[0]['id']}", json={"events": ["trace"]})
        for path in (f"{link['text']}/preview", f"{link['text']}/stream", f"{link['url']}/zip") * 2:
            get(path)
        label.register(code_length=8)
        eventually(lambda: len(heard) >= 3)
        for hook in hooks:
            label.delete(f"/v1/webhooks/{hook['id']}")
    asset, download, play = sorted((json.loads(body) for _, body in heard), key=lambda notice: notice["type"])
    assert [each["type"] for each in (asset, download, play)] == [
        "asset.done",
        "download.started",
        "play.started",
    ]
    assert (play["data"]["copy_ids"], len(download["data"]["copy_ids"])) == ([link["text_id"]], 2)
    assert (label.get(play["data"]["location"]).json()["link_id"], unheard) == (link["id"], [])


def test_addresses_are_forgotten_in_time_and_a_pause_begins_a_new_play(store, caller):
    run_job(store, (asset := assets.submit_bare_code(store, caller, 8)).job_id)
    [copy] = copies.issue(store, caller, asset.id, ["ana"])
    link_id, visitor = links.create(store, caller, copy.id, {}).id, Visitor.of(store, "192.0.2.1", "Phone")
    with store.database.writing() as session:
        link, long_ago = session.get(Link, link_id), now() - timedelta(days=91)
        activity.add(session, link, Action.PLAY, visitor, {copy.id: "txt"})
        assert activity.continues(session, store, link, Action.PLAY, visitor, copy.id)
        session.execute(update(Activity).values(created_at=long_ago, last_at=long_ago))
        assert not activity.continues(session, store, link, Action.PLAY, visitor, copy.id)
        activity.add(session, link, Action.PLAY, visitor, {copy.id: "txt"})
    activity.forget_old_addresses(store)
    with store.database.reading() as session:
        assert session.scalars(select(Activity.address).order_by(Activity.id)).all() == [None, "192.0.2.1"]
    discreet = replace(store, settings=store.settings.model_copy(update={"address_seconds": 0}))
    assert Visitor.of(discreet, "192.0.2.1", "Phone") == Visitor()


@pytest.mark.parametrize(
    ("host", "address", "place"),
    [
        ("::ffff:192.0.2.1", "192.0.2.1", "192.0.2.1/32"),
        ("2001:DB8::1:2%<b>", "2001:db8::1:2", "2001:db8::/64"),
        ("unknown", None, None),
    ],
)
def test_only_an_ip_address_is_recorded_as_one(store, host, address, place):
    assert Visitor.of(store, host, "Phone") == Visitor(address, place, "Phone")
