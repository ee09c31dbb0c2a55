"""One person in every route, their revocation and erasure, and finding things without their ids."""

import json

import pytest

from dyetrace.store.tables import Scope
from tests.servers import accused, created, on_the_spot, refusal
from tests.service.office import template


@pytest.fixture(scope="module")
def label(service):
    with service.client(service.new_key("people")) as client:
        yield client


@pytest.fixture(scope="module")
def code(label):
    return label.register(code_length=300, title="Ночной Drive")


def ids(label, route, **filters):
    return [each["id"] for each in label.everything(f"/v1/{route}", **filters)]


def test_every_spelling_has_the_same_copy_and_one_link_in_a_campaign(label, code):
    spellings = ["Ana@example.com", "Ana Ruiz <ana@EXAMPLE.com>", "mailto:ana@example.com"]
    (copy,) = {json.dumps(each): each for each in label.issue(code, spellings)}.values()
    campaigns = [label.campaign([code], recipients=spellings[place:]) for place in range(3)]
    assert [each["recipient_count"] for each in campaigns] == [1, 1, 1]
    for spelling in spellings:
        assert ids(label, "copies", recipient=spelling) == [copy["id"]]
        assert ids(label, "campaigns", recipient=spelling) == [each["id"] for each in campaigns]
    person = label.get(f"/v1/recipients/{copy['recipient_id']}").json()
    assert (person["name"], person["display_name"]) == ("Ana@example.com", "Ana Ruiz")


def test_two_addresses_never_share_a_copy(label, code):
    route, line = f"/v1/assets/{code['id']}/copies", "di@straße.example, di@strasse.example"
    assert "alone" in refusal(label.post(route, json={"recipients": [line]}), 422)
    issued = created(label.post(route, json={"text": line}))["items"]
    assert [copy["recipient"] for copy in issued] == line.split(", ")
    assert label.campaign([code], recipients=[line])["recipient_count"] == 2


@pytest.mark.parametrize("reason", ["revoked", "erased"])
def test_whoever_was_revoked_or_erased_stays_out_and_the_answer_says_so(label, code, reason):
    name, respelt = f"{reason}@example.com", f"Jo <{reason.upper()}@example.com>"
    first = label.campaign([code], recipients=[name])
    ((copy,), (link,)) = (label.everything(f"/v1/{route}", recipient=name) for route in ("copies", "links"))
    person, copies = f"/v1/recipients/{copy['recipient_id']}", f"/v1/assets/{code['id']}/copies"
    label.delete(person) if reason == "erased" else label.post(f"{person}/revoke")
    assert label.get(person).json()["state"] == reason
    assert label.get(f"{link['url']}/zip").status_code == 410

    left_out = [{"recipient": f"{reason.upper()}@example.com", "reason": reason}]
    again = label.upload(f"/v1/campaigns/{first['id']}/recipients.csv", f"email\n{respelt}".encode()).json()
    later = label.campaign([code], recipients=[respelt])["enrolment"]
    assert [(each["added"], each[reason], each["left_out"]) for each in (again, later)] == [
        (0, 1, left_out)
    ] * 2
    assert created(label.post(copies, json={"text": respelt})) == {"items": [], "left_out": left_out}
    assert reason in refusal(label.post(copies, json={"recipients": ["cy", respelt]}), 410)
    assert ids(label, "recipients", state=reason) == [copy["recipient_id"]]

    if reason == "erased":
        assert label.post("/v1/recipients/readmit", json={"recipient": respelt}).status_code == 204
    else:
        label.post(f"{person}/reinstate")
    assert (label.issue(code, [name])[0]["id"] == copy["id"]) == (reason == "revoked")


def test_a_person_and_all_that_is_theirs_are_found_by_any_part_of_their_details(label, code):
    campaign = label.campaign([code], title="Été ΟΔΟΣ")
    sheet = "email,Name,Outlet\nez@zola.example,Émile Иванов,Радио 100%\nother@x.org,Ann,BBC"
    label.upload(f"/v1/campaigns/{campaign['id']}/recipients.csv", sheet.encode())
    (copy,) = label.everything("/v1/copies", recipient="ez@zola.example")
    leak = {"file": ("Fuite À Paris.txt", copy["codeword"])}
    trace = created(label.post("/v1/traces", files=leak, data={"asset_id": code["id"]}))
    assert trace["accused"][0]["recipient_id"] == copy["recipient_id"]
    assert accused(label.trace(code, label.issue(code, ["other@x.org"])[0]["codeword"].encode()))

    theirs = {"recipients": copy["recipient_id"], "copies": copy["id"], "traces": trace["id"]}
    for route, id in theirs.items():
        for words in ("ÉMILE", "иван", "@ZOL", "радио emile", "0%"):
            assert ids(label, route, search=words) == [id]
        assert ids(label, route, recipient_id=copy["recipient_id"]) == [id]
        assert ids(label, route, search="e_ile") == ids(label, route, recipient="nobody") == []
    assert ids(label, "copies", search="ночн emile") == [copy["id"]]
    assert ids(label, "traces", search="à par НОЧН") == [trace["id"]]
    assert ids(label, "assets", search="НОЧНОЙ") == [code["id"]]
    assert ids(label, "campaigns", search="ÉTÉ οδος") == [campaign["id"]]

    entries = label.everything("/v1/log", recipient_id=copy["recipient_id"])
    assert [json.loads(each["body"])["event"] for each in entries] == [
        "copy.issued",
        "link.made",
        "trace.made",
    ]
    assert label.everything("/v1/log", recipient="EZ@zola.example", order="newest", limit=2) == entries[::-1]


def test_every_list_refuses_a_filter_that_it_does_not_know(label):
    paths = label.get("/openapi.json").json()["paths"]
    lists = [path for path, calls in paths.items() if path.startswith("/v1/") and "get" in calls]
    assert len(lists) > 10
    for path in lists:
        assert "'recipeint'" in refusal(label.get(path, params={"recipeint": "ana"}), 422)


def test_an_asset_is_titled_after_its_file_until_it_is_given_another_title(label, tmp_path):
    asset = created(label.post("/v1/assets", files={"file": ("drafts/Mémo v1.2.txt", template(tmp_path))}))
    assert (asset["title"], asset["file_name"]) == ("Mémo v1.2", "Mémo v1.2.txt")
    link = label.link(label.issue(asset, ["ana"])[0])
    assert label.patch(f"/v1/assets/{asset['id']}", json={"title": "Minutes"}).status_code == 200
    assert "Minutes.txt" in label.get(link["url"]).headers["content-disposition"]
    assert ids(label, "assets", search="MÉMO") == ids(label, "assets", search="minut") == [asset["id"]]


def test_the_command_gives_each_spelling_the_same_copy_and_leaves_out_the_revoked(service, label, tmp_path):
    template(tmp_path, seed=1)

    def issue(out, *names):
        options = ["--workspace", "people", "--data-dir", service.folder, "--out", tmp_path / out, "--json"]
        outcome = on_the_spot("issue", tmp_path / "template", *options, *(f"--to={name}" for name in names))
        assert outcome.exit_code == 0, outcome.output
        return [json.loads(line)["copy_id"] for line in outcome.stdout.splitlines()], outcome.stderr

    (eva, flo), _ = issue("first", "eva@x.org, flo@x.org")
    label.post(f"/v1/recipients/{label.get(f'/v1/copies/{flo}').json()['recipient_id']}/revoke")
    again, said = issue("second", "Eva <EVA@x.org>", "flo@x.org")
    assert (again, "flo@x.org is left out" in said) == ([eva], True)


def test_a_mark_and_a_detection_are_found_by_their_files_name_and_payload(label, masters):
    wait = {"Prefer": "wait=120"}
    mark = created(label.post("/v1/marks", files={"file": ("Обложка.png", masters["image"])}, headers=wait))
    found = {"file": ("Trouvé.png", label.fetch(mark))}
    detection = created(label.post("/v1/detections", files=found, data={"scheme": "tiles"}, headers=wait))
    assert (mark["file_name"], detection["file_name"]) == ("Обложка.png", "Trouvé.png")
    for route, row, word in (("marks", mark, "ОБЛОЖ"), ("detections", detection, "TROUVÉ")):
        assert ids(label, route, search=f"{word} {mark['payload'][3:9]}") == [row["id"]]
        assert ids(label, route, search="nothing") == []


def test_an_admin_key_does_what_its_label_says_and_the_last_one_stays(service):
    with service.client(service.new_key("admins", [Scope.ADMIN])) as admin:
        own = admin.get("/v1/me").json()
        assert "last key" in refusal(admin.delete(f"/v1/keys/{own['id']}"), 409)
        with service.client(service.new_key("admins", [Scope.DISTRIBUTE])) as publicist:
            publicist.issue(publicist.register(code_length=8), ["ana"])
        for route in ("recipients", "assets"):
            (id,) = ids(admin, route)
            assert admin.delete(
                f"/v1/{route}/{id}", params={"confirm": id} if route == "assets" else {}
            ).is_success

        on_the_spot("assets", "--workspace", "admins", "--data-dir", service.folder)
        keys = admin.everything("/v1/keys")
        assert [(key["is_revocable"], key["is_command_line"], bool(key["last_used_at"])) for key in keys] == [
            (False, False, True),
            (True, False, True),
            (False, True, False),
        ]
        assert "command line" in refusal(admin.delete(f"/v1/keys/{keys[2]['id']}"), 409)
        assert on_the_spot("keys", "revoke", keys[2]["id"], "--data-dir", service.folder).exit_code

        request = {"json": {"name": "next", "scopes": ["admin"]}, "headers": {"Idempotency-Key": "once"}}
        assert [admin.post("/v1/keys", **request).status_code for _ in range(2)] == [201, 409]
        assert len(ids(admin, "keys", search="NEX")) == 1
        assert admin.delete(f"/v1/keys/{own['id']}").status_code == 204
