import shutil

import pytest
from playwright.sync_api import sync_playwright

from dyetrace.services.admin import keys
from dyetrace.settings import Settings
from dyetrace.store.opening import open_store
from tests.servers import program, serving


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with serving(
        tmp_path_factory.mktemp("data"),
        spawned=True,
        max_upload_size="20MiB",
        webhook_retry_seconds=0.1,
        webhook_networks='["127.0.0.1/32"]',
    ) as running:
        yield running


@pytest.fixture(scope="module")
def client(service):
    with service.client() as admin:
        yield admin
        admin.delete_media()


@pytest.fixture(scope="session")
def new_data_folder(tmp_path_factory):
    """To be copied, which is far quicker than running the migrations."""
    open_store(Settings.model_construct(data_dir=(folder := tmp_path_factory.mktemp("new")))).database.close()
    return folder


@pytest.fixture
def store(tmp_path, new_data_folder):
    """A deployment with no server and no runner, for tests that play their part."""
    folder = shutil.copytree(new_data_folder, tmp_path / "data")
    return open_store(Settings.model_construct(data_dir=folder))


@pytest.fixture
def caller(store):
    return keys.operator(store)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=quiet) as opened,
    ):
        yield opened
