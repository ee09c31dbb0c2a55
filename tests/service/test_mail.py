"""Mail through the real routes and a real relay."""

import asyncio
import shutil
import time

import pytest

from dyetrace.services.admin import backups, restoring
from dyetrace.settings import Settings
from tests.relay import relaying
from tests.servers import free_port, names, refusal
from tests.service.label import ANA, BEN, CY, labels


@pytest.fixture(scope="module")
def new_label():
    with labels() as make:
        yield make


@pytest.fixture(autouse=True)
def data_folder(tmp_path, new_data_folder):
    shutil.copytree(new_data_folder, tmp_path / "data")


@pytest.fixture
def relay(tmp_path):
    with relaying(tmp_path) as started:
        yield started


@pytest.fixture
def label(new_label, tmp_path, relay):
    return new_label(tmp_path, **relay.settings, mail_retry_seconds=0.001).begin()


async def hang_up(server):
    server.transport.abort()


def test_each_person_gets_one_mail_with_their_own_link_and_details(label, relay):
    label.add_list(
        ["Name", "Email", "Outlet"], ["Silva, Ana", ANA.upper(), "Öl & <b>Ton</b>"], ["Ben Ode", BEN, ""]
    )
    label.post(f"{label.route}/recipients", json={"recipients": ["order 17"]})
    text = "Dear {first_name|colleague} of {{ outlet | the press }},\r\n\r\n{link}\r\n.\r\nSee https://label.example/a?b&c."
    assert label.mail(subject="{title} for {Name|you}", text=text) == 3

    assert [mail.to for mail in relay.taken] == [[ANA], [BEN], [CY]]
    assert [mail.link for mail in relay.taken] == [label.links()[name]["page_url"] for name in (ANA, BEN, CY)]
    ana, ben, cy = relay.taken
    assert (ana.message["to"], ana.message["from"]) == (ANA, "Night Records <promo@label.example>")
    assert [mail.message["subject"] for mail in (ben, cy)] == [
        "Night Drive for Ben Ode",
        "Night Drive for you",
    ]
    assert ana.part().startswith(f"Dear Ana of Öl & <b>Ton</b>,\n\n{ana.link}\n.\nSee")
    assert "Öl &amp; &lt;b&gt;Ton&lt;/b&gt;" in ana.part("html")
    assert 'href="https://label.example/a?b&amp;c"' in ana.part("html")
    assert "Dear colleague of the press," in cy.part()
    assert ana.message["date"].datetime
    assert len({mail.message["message-id"] for mail in relay.taken}) == 3

    overview = label.overview()
    assert (overview["counts"]["sent"], overview["unsent"], overview["without_address"]) == (3, 0, 1)
    assert (overview["invitation"]["text"], overview["placeholders"][-1]) == (text, "Outlet")
    assert [each["subject"] for each in label.everything("/v1/mails", recipient="BEN@example.com")] == [
        "Night Drive for Ben Ode"
    ]
    assert [each["recipient"] for each in label.everything("/v1/mails", search="öl")] == [ANA]
    assert sum("link.mailed" in entry["body"] for entry in label.everything("/v1/log")) == 3


def test_sending_again_reaches_only_latecomers_and_those_whose_link_was_replaced(label, relay):
    assert (label.queue(), label.mail(), label.mail()) == (3, 0, 0)
    label.post(f"{label.route}/recipients", json={"recipients": ["late@example.com"]})
    new = label.post(f"/v1/links/{label.links()[BEN]['id']}/replace").json()
    assert label.mail() == 2
    assert (relay.addressees[3:], relay.taken[3].link) == ([BEN, "late@example.com"], new["page_url"])
    assert label.mail(to=[label.links()[ANA]["recipient_id"]]) == 1
    assert (relay.addressees[5:], label.overview()["counts"]["sent"]) == ([ANA], 4)


@pytest.mark.parametrize(
    "words",
    [
        "=?utf-8?q?hello=0D=0ABcc:_eve@example.com?=",
        "one\r\nBcc: eve@example.com\u2028two",
        "desk@example.org, <eve@example.com>",
        "{link} {{7*7}} {0.__class__} {% raw %} \\1",
        "夜のドライブ 🎧 " * 25,
    ],
)
def test_users_text_stays_text(label, relay, words):
    label.add_list(["Email", "Name"], [ANA, words])
    label.mail(to=[label.links()[ANA]["recipient_id"]], subject="{name}", text="{name} {{7*7}} " + "w" * 2000)
    [mail] = relay.taken
    assert (mail.to, mail.message["to"], mail.message["bcc"]) == ([ANA], ANA, None)
    assert mail.message["subject"] == " ".join(words.split())
    assert mail.part().split()[:-2] == [*words.split(), "{{7*7}}"]
    assert max(map(len, mail.content.splitlines())) <= 998
    assert mail.content.isascii()


def test_addresses_reach_the_relay_as_they_are_meant(new_label, tmp_path, relay):
    meant = {
        "a.b+promo@example.com": "a.b+promo@example.com",
        "ana@straße.example": "ana@xn--strae-oqa.example",
        '"desk@example.org" <bo@example.com>': "bo@example.com",
        "josé@example.com": "josé@example.com",
        '"desk:ana"@example.com': '"desk:ana"@example.com',
    }
    label = new_label(tmp_path, **relay.settings).begin([*meant, "desk:ana@example.com"])
    label.mail()
    assert relay.addressees == list(meant.values())


def test_an_address_that_the_relay_cannot_take_fails_alone(new_label, tmp_path):
    with relaying(tmp_path, "tls", enable_SMTPUTF8=False) as relay:
        label = new_label(tmp_path, **relay.settings).begin(["josé@example.com", ANA])
        label.mail()
    assert relay.addressees == [ANA]
    assert "SMTPUTF8" in label.latest()["josé@example.com"]["error"]


def test_no_mail_holds_another_persons_link(label, relay):
    bens = label.links()[BEN]["page_url"]
    assert "personal link" in refusal(label.ask("send", text=f"Listen: {bens}"), 422)
    label.add_list(["Email", "link", "Note"], [ANA, bens, f"as {bens}"], [CY, bens, "none"])
    label.mail(text="{Note}")
    assert label.statuses() == {ANA: "failed", BEN: "sent", CY: "sent"}
    assert [mail.link for mail in relay.taken] == [bens, label.links()[CY]["page_url"]]
    assert "personal link" in refusal(label.ask("test", to="me@label.example"), 422)


def test_a_misspelt_placeholder_is_refused_before_anything_is_queued(label):
    assert "{frist_name} is not a placeholder" in refusal(label.ask("send", text="Dear {frist_name}"), 422)
    assert "not in the subject" in refusal(label.ask("send", subject="{link}"), 422)
    assert label.latest() == {}


def test_a_preview_and_a_test_mail_hold_nobodys_link(label, relay):
    label.add_list(["Email", "First name", "Surname"], [BEN, "Ben Ali", "Ode"])
    label.put(f"{label.route}/mail", json={"subject": "For {first_name}"})
    ben = label.links()[BEN]["recipient_id"]
    preview = label.ask("preview", recipient_id=ben).json()
    assert (preview["to"], preview["subject"], relay.taken) == (BEN, "For Ben Ali", [])
    assert label.ask("test", recipient_id=ben, to="Me <me@label.example>").status_code == 200
    [mail] = relay.taken
    assert (mail.to, mail.part().strip(), mail.link) == (
        ["me@label.example"],
        preview["text"],
        str(label.base_url.join("/l/sample")),
    )
    assert label.overview()["unsent"] == 3
    assert "one mail address" in refusal(label.ask("test", to=f"{ANA}, {BEN}"), 422)
    relay.answers["RCPT", ANA] = ["550 no such user"]
    assert "550 no such user" in refusal(label.ask("test", to=ANA), 422)


def test_reminders_go_to_those_who_have_not_opened_theirs(new_label, tmp_path, relay):
    label = new_label(tmp_path, **relay.settings).begin(notice="Keep it to yourself.")
    assert label.mail("remind") == 0
    label.mail()
    ana, ben, cy = (mail.link for mail in relay.taken)
    assert label.get(cy).status_code == 200  # as a scanner would
    label.confirm(ana)
    assert label.queue("remind", subject="Still there") == 2
    label.confirm(ben)
    label.work()
    assert [(mail.link, mail.message["subject"]) for mail in relay.taken[3:]] == [(cy, "Still there")]
    assert label.statuses() == dict.fromkeys([ANA, BEN, CY], "sent")


def test_a_passing_refusal_is_retried_and_a_lasting_one_fails_that_person(label, relay):
    relay.answers = {("DATA", ANA): ["451 greylisted"], ("RCPT", BEN): ["550 no such user"]}
    label.mail()
    assert label.statuses() == {ANA: "sent", BEN: "failed", CY: "sent"}
    assert "550 no such user" in label.latest()[BEN]["error"]
    refused, retried = (mail.message["message-id"] for mail in relay.taken if mail.to == [ANA])
    assert refused == retried
    assert (label.mail(), label.mail(to="failed"), label.statuses()[BEN]) == (0, 1, "sent")


def test_a_relay_that_is_busy_delays_everyone_and_fails_nobody(new_label, tmp_path, relay):
    label = new_label(tmp_path, **relay.settings).begin()
    relay.answers["RCPT", BEN] = ["421 too many mails"]
    label.mail()
    assert (label.statuses(), len(relay.logins)) == ({ANA: "sent", BEN: "queued", CY: "queued"}, 1)
    assert "421" in label.overview()["delayed"]
    label.post("/v1/mails/resume")
    label.work()
    assert (relay.addressees, label.overview()["delayed"]) == ([ANA, CY, BEN], None)


def test_a_refused_login_pauses_everyone_until_a_person_resumes(label, relay):
    relay.password, right = "another", relay.password
    label.mail()
    tried = len(relay.logins)
    label.work()
    assert (set(label.statuses().values()), len(relay.logins)) == ({"queued"}, tried)
    assert "refused the login" in label.overview()["paused"]
    relay.password = right
    label.post("/v1/mails/resume")
    label.work()
    assert relay.addressees == [ANA, BEN, CY]


def test_a_mail_without_an_answer_is_unknown_and_only_a_person_sends_it_again(label, relay):
    relay.answers = {("DATA", ANA): [hang_up], ("RCPT", BEN): [hang_up], ("QUIT", None): [hang_up]}
    label.mail()
    assert label.statuses() == {ANA: "unknown", BEN: "sent", CY: "sent"}
    assert (label.mail(), label.mail("remind"), relay.addressees.count(ANA)) == (0, 2, 1)
    assert (label.mail(to="unknown"), label.statuses()[ANA]) == (1, "sent")


@pytest.mark.parametrize(
    ("mode", "changed", "cause"),
    [
        ("starttls", {"ca_file": None}, "certificate"),
        ("tls", {"ca_file": None}, "certificate"),
        ("starttls", {"smtp_host": "localhost"}, "certificate"),
        ("tls", {"smtp_host": "localhost"}, "certificate"),
        ("none", {"smtp_tls": "starttls", "smtp_user": "a", "smtp_password": "b"}, "does not offer STARTTLS"),
        ("none", {"smtp_tls": "tls"}, "DYETRACE_SMTP_TLS"),
        ("none", {"smtp_port": free_port()}, "ConnectionRefusedError"),
    ],
)
def test_nothing_is_sent_unless_the_relay_is_the_stated_one(new_label, tmp_path, mode, changed, cause):
    with relaying(tmp_path, mode) as relay:
        label = new_label(tmp_path, **relay.settings | changed).begin([ANA])
        label.mail()
        assert cause in refusal(label.ask("test", to=ANA), 503)
    assert (relay.taken, relay.logins, label.statuses()) == ([], [], {ANA: "queued"})
    assert cause in label.overview()["delayed"]


def test_whoever_is_revoked_or_erased_while_their_mail_waits_gets_none(new_label, tmp_path, relay):
    label = new_label(tmp_path, **relay.settings).begin(people := names(6))
    label.queue()
    links = list(label.links().values())
    label.delete(f"/v1/links/{links[0]['id']}")
    label.post(f"/v1/recipients/{links[1]['recipient_id']}/revoke")
    label.delete(f"/v1/recipients/{links[2]['recipient_id']}")
    new = label.post(f"/v1/links/{links[3]['id']}/replace").json()

    async def revoke(server):
        await asyncio.to_thread(label.delete, f"/v1/links/{links[4]['id']}")

    relay.answers["RCPT", people[4]] = [revoke]
    label.work()
    assert [mail.link for mail in relay.taken] == [new["page_url"], links[5]["page_url"]]
    assert label.overview()["counts"]["cancelled"] == 4


def test_closing_a_campaign_or_calling_back_stops_its_mails(label, relay):
    label.queue()
    assert (label.ask("cancel").json(), label.queue()) == ({"cancelled": 3}, 3)
    label.patch(label.route, json={"closed": True})
    label.work()
    assert (relay.taken, label.latest()[ANA]["error"]) == ([], "The campaign was closed.")
    assert "closed" in refusal(label.ask("send"), 409)


def test_erasing_a_person_leaves_no_trace_of_them_in_the_mails(label, relay):
    ids = {name: link["recipient_id"] for name, link in label.links().items()}

    async def erase(server):
        await asyncio.to_thread(label.delete, f"/v1/recipients/{ids[CY]}")
        return f"554 {CY} is full"

    relay.answers = {("RCPT", BEN): [f"550 {BEN} is unknown"], ("DATA", CY): [erase]}
    label.mail(subject="For {address}")
    for name in (ANA, BEN):
        label.delete(f"/v1/recipients/{ids[name]}")
    assert label.statuses() == {ids[ANA]: "sent", ids[BEN]: "failed", ids[CY]: "failed"}
    stored = b"".join(file.read_bytes() for file in label.store.settings.data_dir.glob("dyetrace.sqlite*"))
    assert [name for name in ids if name.encode() in stored] == []


def test_the_rate_holds_across_campaigns_and_test_mails(new_label, tmp_path, relay):
    label = new_label(tmp_path, **relay.settings | {"mails_per_minute": 600}).begin()
    label.queue()
    label.begin().queue()
    started = time.monotonic()
    label.work()
    label.ask("test", to=ANA)
    assert [mail.at - started >= 0.099 * place for place, mail in enumerate(relay.taken)] == [True] * 7


def test_a_restored_backup_sends_nothing_unasked(new_label, label, relay, tmp_path):
    label.queue()
    backups.back_up(label.store, tmp_path / "backup")
    label.work()
    assert restoring.restore(Settings(data_dir=tmp_path / "new" / "data"), tmp_path / "backup").mails == 3
    restored = new_label(tmp_path / "new", **relay.settings)
    restored.id, restored.route = label.id, label.route
    assert (restored.mail(), len(relay.taken), set(restored.statuses().values())) == (0, 3, {"unknown"})
    assert (restored.mail(to="unknown"), len(relay.taken)) == (3, 6)


def test_another_workspace_sees_and_sends_nothing(new_label, label, relay, tmp_path):
    label.mail()
    other, ana = new_label(tmp_path, "another label", **relay.settings).begin(), label.latest()[ANA]
    assert other.everything("/v1/mails", recipient_id=ana["recipient_id"]) == []
    assert refusal(other.get(f"/v1/mails/{ana['id']}"), 404)
    assert refusal(other.post(f"{label.route}/mail/send"), 404)
    assert refusal(other.ask("send", to=[ana["recipient_id"]]), 404)
    assert refusal(other.ask("preview", recipient_id=ana["recipient_id"]), 404)


def test_without_a_relay_the_routes_say_so_and_the_export_serves(new_label, tmp_path):
    label = new_label(tmp_path).begin()
    for answer in (label.ask("send"), label.ask("remind"), label.ask("test", to=ANA)):
        assert "No SMTP server is set" in refusal(answer, 409)
    assert (label.overview()["available"], label.ask("preview").json()["subject"]) == (False, "Night Drive")
    assert label.links()[ANA]["page_url"] in label.get(f"{label.route}/links.csv").text
