"""Signing in, keys and the log in the console."""

import json

from playwright.sync_api import expect

from tests.servers import refusal
from tests.service.console.tab import button, downloaded, follow, sign_in


def test_the_console_has_a_strict_policy_and_hides_no_other_route(client):
    for path in ("/", "/console/index.html"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    for path in ("/nothing", "/v1/nothing", "/console/nothing.js", "/console/%2e%2e/settings.py"):
        assert "no such GET route" in refusal(client.get(path), 404)
    assert "redoc" in client.get("/redoc").text


def test_an_admin_erases_a_recipient_and_makes_and_revokes_keys(page, service, workspace, label):
    leaver = label.issue(label.register(code_length=64), ["leaver@example.com"])[0]
    sign_in(page, service.new_key(workspace, ["admin", "detect"]), "recipients")
    button(page.get_by_role("row", name="leaver@example.com"), "Erase").click()
    button(page, "Erase for good").click()
    expect(page.get_by_role("cell", name="Erased")).to_be_visible()
    assert label.get(f"/v1/copies/{leaver['id']}").json()["recipient"].startswith("rcp_")

    follow(page, "Admin")
    button(page, "New key").click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("Name").fill("the shop")
    page.get_by_label("detect").check()
    button(page, "Create key").click()
    with service.client(page.get_by_label("Key", exact=True).input_value()) as shop:
        assert shop.get("/v1/me").json()["scopes"] == ["detect"]
    page.keyboard.press("Escape")

    button(page.get_by_role("row", name="Yours"), "Revoke").click()
    button(page, "Revoke key").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    assert page.evaluate("sessionStorage.length") == 0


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
