"""What a user does in a tab, and names that would be markup if a page let them."""

import csv
import io
from pathlib import Path

from playwright.sync_api import expect

TITLE = "<img src=x onerror=alert(1)> & <b>Cover"
NAME = '<script>alert("ana")</script>\u202emoc.elpmaxe'
NAME_AS_SHOWN = NAME.replace("\u202e", "[U+202e]")


def sign_in(page, key, path=""):
    page.goto(f"/#/{path}")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, label, files):
    listed = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    page.get_by_label(label).set_input_files(listed)


def downloaded(control):
    with control.page.expect_download() as download:
        control.click()
    return Path(download.value.path())


def row(page, text):
    return page.locator("tbody tr", has_text=text)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def submit(page, name):
    """Press the open dialog's button, and wait until it has done its work."""
    dialog = page.get_by_role("dialog")
    button(dialog, name).click()
    expect(dialog).to_be_hidden()


def table_of(control):
    return list(csv.DictReader(io.StringIO(downloaded(control).read_text("utf-8-sig"))))
