"""Campaigns, erasure and deletion, on bare codes."""

import csv
import io
from zipfile import ZipFile

import pytest

from dyetrace.services.admin import audit
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from tests.servers import accused, created, names, refusal


@pytest.fixture(scope="module")
def label(service):
    with service.client(service.new_key("a record label")) as client:
        yield client


@pytest.fixture
def tracks(label):
    return [label.register(code_length=300, title=title) for title in ("Intro", "intro", "Outro")]


def links_of(label, campaign, **filters):
    return {
        link["recipient"]: link
        for link in label.everything("/v1/links", campaign_id=campaign["id"], **filters)
    }


def counts(answer):
    assert answer.status_code == 200, answer.text
    return {name: count for name, count in answer.json().items() if count and name != "left_out"}


def unzipped(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_latecomers_and_new_tracks_change_no_link_and_no_copy(label, tracks):
    campaign = label.campaign(tracks[:2], recipients=["ana@example.com", " ANA@example.com"])
    route, link = f"/v1/campaigns/{campaign['id']}", links_of(label, campaign)["ana@example.com"]
    before = unzipped(label.get(f"{link['url']}/zip").content)
    assert list(before) == ["Intro.txt", "2 intro.txt"]

    late = label.post(f"{route}/recipients", json={"recipients": ["Ana@Example.com", "ben@example.com"]})
    assert counts(late) == {"added": 1, "merged": 1}
    assert (
        label.post(f"{route}/assets", json={"asset_ids": [track["id"] for track in tracks]}).status_code
        == 200
    )
    links = links_of(label, campaign)
    assert links["ana@example.com"]["url"] == link["url"]
    after, bens = (unzipped(label.get(f"{link['url']}/zip").content) for link in links.values())
    assert (list(after), before.items() < after.items()) == (list(bens), True)
    assert accused(label.trace(tracks[2], bens["Outro.txt"])) == ["ben@example.com"]


def test_the_zip_has_an_exact_length_and_resumes(label, tracks):
    url = links_of(label, label.campaign(tracks, recipients=["ana"]))["ana"]["url"] + "/zip"
    whole = label.get(url)
    assert label.head(url).headers["content-length"] == str(len(whole.content))
    for start in (1, 350, len(whole.content) - 5):
        rest = label.get(url, headers={"Range": f"bytes={start}-", "If-Range": whole.headers["etag"]})
        assert (rest.status_code, rest.content) == (206, whole.content[start:])


def test_moving_the_embargo_moves_it_for_everyone(label, tracks):
    campaign = label.campaign(
        tracks, recipients=names(3), not_before="2999-01-01T00:00:00+01:00", max_downloads=2
    )
    assert {link["state"] for link in links_of(label, campaign).values()} == {"embargoed"}
    label.patch(f"/v1/campaigns/{campaign['id']}", json={"not_before": None})
    assert {(link["state"], link["max_downloads"]) for link in links_of(label, campaign).values()} == {
        ("open", 2)
    }


def test_a_revoked_recipient_stays_out_until_reinstated_and_then_has_the_same_copies(label, tracks):
    campaign = label.campaign(tracks, recipients=["ana"])
    old = links_of(label, campaign)["ana"]
    files = label.get(f"{old['url']}/zip").content
    label.delete(f"/v1/links/{old['id']}")
    route = f"/v1/campaigns/{campaign['id']}/recipients"
    assert counts(label.upload(f"{route}.csv", b"name\nana\nben")) == {"added": 1, "revoked": 1}
    label.post(route, json={"recipients": ["ana"], "reinstate": True})
    new = links_of(label, campaign, revoked=False)["ana"]
    assert (label.get(old["url"]).status_code, label.get(f"{new['url']}/zip").content) == (410, files)


def test_a_faulty_list_names_each_row_and_adds_nobody(label, tracks):
    campaign = label.campaign(tracks)
    answer = label.upload(
        f"/v1/campaigns/{campaign['id']}/recipients.csv", b"email\nana@x.org\nben\n\ncy@@x.org\n"
    )
    assert "Row 3" in refusal(answer, 422)
    assert [error["row"] for error in answer.json()["errors"]] == [3, 5]
    assert links_of(label, campaign) == {}


def test_the_export_keeps_the_columns_and_no_cell_is_a_formula(label, tracks):
    route = f"/v1/campaigns/{label.campaign(tracks, recipients=['=1+1', ' @SUM(A1)'])['id']}"
    label.upload(f"{route}/recipients.csv", "Name;E-Mail;=x\r\n-Zoë;zoe@example.com;+1\r\n".encode("utf-16"))
    rows = list(csv.reader(io.StringIO(label.get(f"{route}/links.csv").content.decode("utf-8-sig"))))
    assert [[row[0], *row[2:]] for row in rows] == [
        ["recipient", "Name", "'=x"],
        ["'=1+1", "", ""],
        ["' @SUM(A1)", "", ""],
        ["zoe@example.com", "'-Zoë", "'+1"],
    ]
    assert "zoe@example.com" in label.get(rows[-1][1]).text


def test_an_erased_recipient_leaves_no_name_and_an_unbroken_chain(service, label, tracks):
    campaign = label.campaign(tracks)
    label.upload(
        f"/v1/campaigns/{campaign['id']}/recipients.csv", b"email,town\nforget-me@example.com,Forgetville"
    )
    link = links_of(label, campaign)["forget-me@example.com"]
    leak = unzipped(label.get(f"{link['url']}/zip").content)["Intro.txt"]
    trace = label.trace(tracks[0], leak)

    assert label.delete(f"/v1/recipients/{link['recipient_id']}").status_code == 204
    assert accused(label.get(f"/v1/traces/{trace['id']}").json()) == [link["recipient_id"]]
    assert refusal(label.get(link["url"]), 410)
    assert list(audit.faults(open_store(Settings.model_construct(data_dir=service.folder)))) == []
    assert not any(b"forget" in file.read_bytes().lower() for file in service.folder.glob("*.sqlite*"))


def test_deleting_an_asset_that_has_copies_takes_a_confirmation(service, label, tracks):
    campaign = label.campaign(tracks[:2], recipients=["ana"])
    url = links_of(label, campaign)["ana"]["url"]
    leak = unzipped(label.get(f"{url}/zip").content)["Intro.txt"]
    route, files = f"/v1/assets/{tracks[0]['id']}", service.files()

    assert "untraceable" in refusal(label.delete(route, params={"confirm": "true"}), 409)
    assert label.delete(route, params={"confirm": tracks[0]["id"]}).status_code == 204
    assert sorted(file.parent.name for file in files - service.files()) == ["cache", "masters"]
    assert refusal(label.get(route), 404)
    assert refusal(label.upload("/v1/traces", leak, asset_id=tracks[0]["id"]), 404)
    assert list(unzipped(label.get(f"{url}/zip").content)) == ["intro.txt"]
    assert label.delete(f"/v1/assets/{tracks[2]['id']}").status_code == 204


def test_a_request_sent_again_under_its_key_creates_nothing_new(label, tracks):
    copy = label.issue(tracks[0], ["ana"])[0]
    for number, (route, body) in enumerate(
        [
            ("/v1/assets", {"files": {"code_length": (None, "8")}}),
            ("/v1/traces", {"files": {"file": copy["codeword"]}, "data": {"asset_id": tracks[0]["id"]}}),
            ("/v1/campaigns", {"json": {"title": "Once", "recipients": ["ana"]}}),
            (f"/v1/copies/{copy['id']}/links", {"json": {}}),
        ]
    ):
        first, again, other = (
            created(label.post(route, headers={"Idempotency-Key": f"{key}-{number}"}, **body))["id"]
            for key in "aab"
        )
        assert first == again != other
    changed = label.post("/v1/campaigns", json={"title": "Twice"}, headers={"Idempotency-Key": "a-2"})
    assert "another request" in refusal(changed, 422)


def test_a_request_sent_again_does_not_bring_back_someone_who_was_erased(label, tracks):
    routes = (
        f"/v1/campaigns/{label.campaign(tracks)['id']}/recipients",
        f"/v1/assets/{tracks[0]['id']}/copies",
    )

    def sent():
        order = {"recipients": ["gone@example.com"]}
        return [
            label.post(route, json=order, headers={"Idempotency-Key": route}).status_code for route in routes
        ]

    assert sent() == sent() == [200, 201]
    label.delete(f"/v1/recipients/{label.everything('/v1/recipients', name='gone@')[0]['id']}")
    assert (sent(), label.everything("/v1/recipients", name="gone@")) == ([200, 410], [])


def test_lists_are_filtered_and_paged_in_either_order(label, tracks):
    copies = label.issue(tracks[0], names(5))
    assert label.everything("/v1/copies", asset_id=tracks[0]["id"], limit=2, order="newest") == copies[::-1]
    assert label.everything("/v1/copies", asset_id=tracks[0]["id"], recipient=names(5)[3]) == [copies[3]]
    since = tracks[0]["created_at"]
    assert [asset["title"] for asset in label.everything("/v1/assets", title="INTR", since=since)] == [
        "Intro",
        "intro",
    ]
    assert label.everything("/v1/assets", title="%") == label.everything("/v1/assets", status="failed") == []


def test_assets_are_moved_and_removed_and_a_deleted_one_is_not_counted(label, tracks):
    campaign = label.campaign(tracks, recipients=["ana"], message="Enjoy!\nMia", notice="Do not share.")
    route, ids = f"/v1/campaigns/{campaign['id']}", campaign["asset_ids"]
    url = links_of(label, campaign)["ana"]["url"] + "/zip"
    moved = label.patch(route, json={"asset_ids": ids[::-1], "notice": None}).json()
    assert [asset["title"] for asset in moved["assets"]] == ["Outro", "intro", "Intro"]
    assert (moved["message"], moved["notice"], moved["recipient_count"]) == ("Enjoy!\nMia", None, 1)
    files = unzipped(label.get(url).content)
    assert next(iter(files)) == "Outro.txt"

    assert label.delete(f"{route}/assets/{ids[2]}").status_code == 204
    label.delete(f"/v1/assets/{ids[1]}", params={"confirm": ids[1]})
    assert label.get(route).json()["asset_ids"] == ids[:1]
    assert list(unzipped(label.get(url).content)) == ["Intro.txt"]
    assert accused(label.trace(tracks[2], files["Outro.txt"])) == ["ana"]
    assert refusal(label.patch(route, json={"asset_ids": ids}), 404)
    assert "picture" in refusal(label.patch(route, json={"cover_asset_id": ids[0]}), 422)


def test_a_closed_campaign_takes_nobody_until_it_is_reopened(label):
    route = f"/v1/campaigns/{label.campaign([], title='Closing time')['id']}"
    assert label.patch(route, json={"closed": True}).json()["closed_at"]
    assert [each["title"] for each in label.everything("/v1/campaigns", closed=True)] == ["Closing time"]
    assert "closed" in refusal(label.post(f"{route}/recipients", json={"recipients": ["ana"]}), 409)
    assert label.patch(route, json={"closed": False}).json()["closed_at"] is None
    assert counts(label.post(f"{route}/recipients", json={"recipients": ["ana"]})) == {"added": 1}


def test_a_corrected_list_corrects_the_person_and_the_export(label):
    first, other = (f"/v1/campaigns/{label.campaign([])['id']}" for _ in range(2))
    label.upload(f"{first}/recipients.csv", b"email,Name,Outlet,Note\nzed@x.org,Zde,BBC,Wrong\nyu@x.org,Yu,,")
    answer = label.upload(
        f"{first}/recipients.csv", b"email,name,Outlet,Note\nZED@x.org,Zed,NPR,\nyu@x.org,Yu,,"
    )
    assert counts(answer) == {"merged": 2, "updated": 1}
    label.upload(f"{other}/recipients.csv", b"email,Outlet,Town\nzed@x.org,,Oslo")
    (zed,) = label.everything("/v1/recipients", recipient="zed@x.org")
    assert (zed["display_name"], zed["details"]) == ("Zed", {"name": "Zed", "Outlet": "NPR", "Town": "Oslo"})

    label.patch(f"/v1/recipients/{zed['id']}", json={"details": {"outlet": "KEXP", "Town": None}})
    assert label.get(f"/v1/recipients/{zed['id']}").json()["details"] == {"name": "Zed", "outlet": "KEXP"}
    row = next(csv.DictReader(io.StringIO(label.get(f"{first}/links.csv").content.decode("utf-8-sig"))))
    assert row | {"link": ""} == {
        "recipient": "zed@x.org",
        "link": "",
        "name": "Zed",
        "Outlet": "KEXP",
        "Note": "",
    }
