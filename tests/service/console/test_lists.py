"""Finding things in the console's lists."""

from playwright.sync_api import expect

from tests.service.console.tab import button, follow, sign_in


def test_back_and_the_link_above_keep_a_lists_page_and_search(page, key, label):
    for number in range(28):
        label.campaign([], title=f"Tour {number}")
    label.campaign([], title="Other")
    sign_in(page, key, "campaigns")
    page.get_by_role("searchbox").fill("tour")
    expect(page.get_by_role("link", name="Other")).to_be_hidden()
    expect(page.get_by_role("link", name="Tour 3", exact=True)).to_be_visible()
    button(page, "Next").click()
    for come_back in (page.go_back, lambda: follow(page.get_by_role("main"), "Campaigns")):
        follow(page, "Tour 0")
        expect(page.get_by_role("heading", name="Tour 0")).to_be_visible()
        come_back()
        expect(page.locator("tbody a")).to_have_text(["Tour 2", "Tour 1", "Tour 0"])
        expect(page.get_by_role("searchbox")).to_have_value("tour")
