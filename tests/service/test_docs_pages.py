"""The OpenAPI pages, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.servers import ADMIN_KEY, PATIENCE_SECONDS


@pytest.mark.parametrize("path", ["/docs", "/redoc"])
def test_the_docs_show_routes_and_examples_with_nothing_from_outside(service, browser, path):
    page, asked, complaints = browser.new_page(), [], []
    page.route(lambda url: not url.startswith(f"{service.url}/"), lambda route: route.abort())
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(service.url + path)
    page.get_by_text("Issue Copies").last.click(timeout=1000 * PATIENCE_SECONDS)
    expect(page.get_by_text("ben@example.com").first).to_be_visible(timeout=1000 * PATIENCE_SECONDS)
    expect(page.get_by_text("admin.key")).to_be_visible()
    assert [url for url in asked if not url.removeprefix("blob:").startswith(f"{service.url}/")] == []
    assert [complaint for complaint in complaints if "Content Security Policy" in complaint] == []


def test_a_master_can_be_registered_from_the_docs(service, browser, masters):
    page = browser.new_page()
    page.goto(f"{service.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill(ADMIN_KEY)
    page.locator(".auth-container button[type=submit]").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("Register Asset").click()
    page.get_by_text("Try it out").click()
    page.set_input_files(
        "input[type=file]", {"name": "a.png", "mimeType": "image/png", "buffer": masters["image"]}
    )
    with page.expect_response("**/v1/assets", timeout=1000 * PATIENCE_SECONDS) as answer:
        page.get_by_role("button", name="Execute").click()
    assert (answer.value.status, answer.value.json()["medium"]) == (201, "image")
