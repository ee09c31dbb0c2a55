"""Signing in, keys and the log in the console."""

import json

from playwright.sync_api import expect

from tests.servers import on_the_spot, refusal
from tests.service.console.tab import button, downloaded, follow, row, sign_in, submit


def test_the_console_has_a_strict_policy_and_hides_no_other_route(client):
    for path in ("/", "/console/index.html"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    for path in ("/nothing", "/v1/nothing", "/console/nothing.js", "/console/%2e%2e/settings.py"):
        assert "no such GET route" in refusal(client.get(path), 404)
    assert "redoc" in client.get("/redoc").text


def test_keys_are_made_once_and_only_those_that_can_be_are_revoked(page, service, workspace, label):
    own = service.new_key(workspace, ["admin", "detect"])
    assert on_the_spot("assets", "--workspace", workspace, data_dir=service.folder).exit_code == 0
    sign_in(page, own, "admin")
    expect(row(page, "the command line")).to_be_visible()
    expect(row(page, "the command line").get_by_role("button")).to_have_count(0)

    def lose_the_answer(route):
        route.fetch()
        route.fulfill(status=422, json={"detail": "The answer was lost."})

    button(page, "New key").click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("Name", exact=True).fill("the shop")
    page.get_by_label("Calls per minute").fill("600")
    page.get_by_label("detect").check()
    page.route("**/v1/keys", lose_the_answer, times=1)
    for words in ("was lost", "cannot be shown again"):
        button(page, "Create key").click()
        expect(page.get_by_role("alert")).to_contain_text(words)
    page.keyboard.press("Escape")
    (shop,) = label.everything("/v1/keys", search="shop")
    expect(row(page, "the shop")).to_contain_text(f"{shop['id']}detect600 a minute")
    expect(row(page, "Yours").locator("[data-label='Last used'] time")).to_be_visible()

    button(page, "New key").click()
    page.get_by_label("Name", exact=True).fill("the till")
    page.get_by_label("detect").check()
    button(page, "Create key").click()
    with service.client(page.get_by_label("Key", exact=True).input_value()) as till:
        assert till.get("/v1/me").json()["scopes"] == ["detect"]
    page.keyboard.press("Escape")

    button(row(page, "Yours"), "Revoke").click()
    button(page, "Revoke key").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_key_with_only_admin_deletes_an_asset_and_erases_a_recipient(page, service, workspace, label):
    asset = label.register(code_length=64, title="Spare")
    (copy,) = label.issue(label.register(code_length=64), ["leaver@example.com"])
    sign_in(page, service.new_key(workspace, ["admin"]))
    follow(page, "Spare")
    button(page, "Delete").click()
    submit(page, "Delete for good")
    assert label.get(f"/v1/assets/{asset['id']}").status_code == 404
    follow(page, "Recipients")
    follow(page, "leaver@example.com")
    button(page, "Erase").click()
    submit(page, "Erase for good")
    assert label.get(f"/v1/copies/{copy['id']}").json()["recipient"] == copy["recipient_id"]


def test_the_signed_head_is_that_of_the_click(page, key, label):
    sign_in(page, key, "admin")
    expect(button(page, "Download the signed head")).to_be_visible()
    label.issue(label.register(code_length=64), ["late@example.com"])
    head = json.loads(downloaded(button(page, "Download the signed head")).read_bytes())
    assert head["signature"]
    assert head["hash"] == label.everything("/v1/log")[-1]["hash"]


def test_an_idle_tab_is_signed_out_within_a_minute_and_told_where_a_key_is(page, label):
    guest = label.post("/v1/keys", json={"name": "guest", "scopes": ["distribute"]}).json()
    page.clock.install()
    sign_in(page, guest["key"], "campaigns")
    expect(page.get_by_text("There is no campaign yet")).to_be_visible()
    assert label.delete(f"/v1/keys/{guest['id']}").status_code == 204
    page.clock.fast_forward(55_000)
    expect(page.get_by_role("alert")).to_contain_text(
        "unknown or revoked", timeout=20_000
    )  # before a later check
    expect(page.get_by_role("main")).to_contain_text("The first key is in the file admin.key")
