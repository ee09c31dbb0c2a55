"""The console is tested in a real browser. Each module has a workspace of its own."""

import re

import pytest
from playwright.sync_api import expect

from tests.servers import PATIENCE_SECONDS

REFUSED = re.compile(r"Failed to load resource: .* status of (401|409|422)")  # Chromium notes each refusal

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def workspace(request):
    return f"console-{request.path.stem}"


@pytest.fixture(scope="module")
def key(service, workspace):
    return service.new_key(workspace)


@pytest.fixture(scope="module")
def label(service, key):
    with service.client(key) as client:
        yield client


@pytest.fixture
def page(service, browser):
    """A tab in Berlin. The test fails if it asks anything of another origin, or reports an error."""
    faults = []

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith((f"{service.url}/", "data:")):
            faults.append(request.url)

    def note_message(message):
        if message.type == "error" and not REFUSED.match(message.text):
            faults.append(message.text)

    options = {"timezone_id": "Europe/Berlin", "permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(base_url=service.url, **options) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        context.on("request", note_request)
        context.on("console", note_message)
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield context.new_page()
    assert faults == []
