"""The OpenAPI pages, in a real browser."""

from playwright.sync_api import expect

from tests.servers import ADMIN_KEY, PATIENCE_SECONDS


def test_the_docs_show_routes_and_examples_with_nothing_from_outside(service, browser):
    page, outside = browser.new_page(), []

    def keep_inside(route):
        if route.request.url.startswith(f"{service.url}/"):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    page.route("**/*", keep_inside)
    page.goto(f"{service.url}/docs")
    page.get_by_text("Issue Copies").click()
    expect(page.get_by_text("ben@example.com").first).to_be_visible(timeout=1000 * PATIENCE_SECONDS)
    expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
    assert outside == []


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
